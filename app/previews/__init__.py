"""This package serves a data set's values, thinned for a plot."""
