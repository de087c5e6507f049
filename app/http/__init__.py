"""What every noun's routes are built from."""
