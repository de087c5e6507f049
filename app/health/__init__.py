"""This package reports whether the service is alive, whether it can serve, and how it is doing."""
