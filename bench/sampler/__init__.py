"""What the sampler reaches, and how soon."""
