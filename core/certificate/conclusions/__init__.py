"""This package decides what the bounds show: a requirement's state, a ranking, and which bound leads."""
