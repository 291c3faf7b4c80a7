"""What a fitted model says of phases that were not acquired, and of any point of the tissue."""
