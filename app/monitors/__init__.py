"""This package takes the rows that come after a certificate, and reports what they say of its model."""
