"""This package fits a spec again on more rows, and compares the result with the fit that it would replace."""
