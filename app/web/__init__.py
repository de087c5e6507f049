"""This package serves the page at /, and the reference at /docs. Neither asks any other host for anything."""
