"""This package defines features: the inputs of a network, each worked out from what is known at a forecast's origin."""
