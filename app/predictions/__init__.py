"""This package serves the predictions and forecasts of a finished fit."""
