"""How strongly rows depend on each other."""
