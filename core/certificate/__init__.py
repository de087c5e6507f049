"""From measured losses to bounds, and from bounds to words."""
