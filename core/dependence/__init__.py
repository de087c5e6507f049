"""This package says how strongly rows depend on each other: estimated, declared, or guaranteed for a finite chain."""
