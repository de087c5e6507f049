"""This package holds the papers' theorems: oracle bounds, smoothness classes and rates. None certifies a risk."""
