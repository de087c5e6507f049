"""Watching a certified model on the rows that arrive after its certificate."""
