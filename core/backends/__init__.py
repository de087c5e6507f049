"""Back ends evaluate networks on the training rows: by a fused CPU kernel, a Triton GPU kernel or dense torch."""
