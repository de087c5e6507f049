"""This package serves certificates and their reports."""
