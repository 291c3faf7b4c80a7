"""What goes in and what comes out: studies, models and reconstructions, and their limits."""
