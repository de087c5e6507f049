"""Prediction intervals that adapt as outcomes arrive, around any model."""
