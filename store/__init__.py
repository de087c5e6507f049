"""This package holds the service's settings, its database tables, and the few operations on them."""
