"""This package renders a certificate as one HTML page."""
