"""The choices that a device times for itself, and the file that keeps them."""
