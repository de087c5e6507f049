"""This package answers questions about dependence and oracle bounds, which store nothing."""
