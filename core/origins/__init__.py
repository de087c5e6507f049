"""Origins: which outcomes are predicted, from when, and which of them may be trained on."""
