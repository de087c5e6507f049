"""This package serves the links that show one report to people with no key."""
