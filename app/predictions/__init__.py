"""What a finished fit predicts."""
