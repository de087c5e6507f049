"""This package turns the evidence into confidence bounds on a model's expected error."""
