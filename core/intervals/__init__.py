"""This package puts prediction intervals around any model's predictions, and adapts them as outcomes arrive."""
