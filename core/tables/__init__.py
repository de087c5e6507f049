"""This package reads a file's bytes as a table of typed columns on a clock. Start at `read.py`."""
