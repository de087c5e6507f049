"""This package turns a model's measured errors into a certificate: its bounds, conclusions and sentences."""
