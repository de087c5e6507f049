"""This package holds the parts that all the routes share."""
