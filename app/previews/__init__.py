"""A data set's values, thinned for a plot."""
