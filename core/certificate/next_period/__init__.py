"""This package makes the `next_period` claim: what the metric will measure, with no cap, over the coming period."""
