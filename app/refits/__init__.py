"""Fitting a spec again on more rows, beside the fit that it would replace."""
