"""This package watches a certified model on the rows that arrive after its certificate."""
