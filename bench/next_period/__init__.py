"""The calibration study of the `next_period` claim."""
