"""This package reads text as instants, and finds the clock whose steps those instants keep to."""
