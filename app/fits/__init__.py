"""Queued, running and finished fits."""
