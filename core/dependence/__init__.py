"""How strongly rows depend on each other: estimated, declared, or guaranteed for a finite chain."""
