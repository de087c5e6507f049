"""The two ways in which the sampler reaches the data."""
