"""Networks, losses, generated hearts and training runs."""
