"""What a certificate can bound. Each metric is one record in `definitions`."""
