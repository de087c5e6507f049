"""From the evidence to confidence bounds on a model's expected error."""
