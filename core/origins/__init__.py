"""This package lists which outcomes are predicted, from which origins, and which of them may be trained on."""
