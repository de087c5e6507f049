"""This package gathers the outcomes and predictions that a bound counts, and the metrics that measure them."""
