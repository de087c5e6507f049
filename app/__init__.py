"""This package holds the HTTP API, its pages, the command line and the Python library."""
