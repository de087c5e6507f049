"""What the bounds show: a requirement's state, a ranking, and the bound that leads."""
