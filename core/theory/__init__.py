"""The papers' theorems: oracle bounds, smoothness classes and rates. None of them certifies a risk."""
