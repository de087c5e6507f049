"""This package defines the metrics that a certificate can bound. Each metric is one record in `definitions`."""
