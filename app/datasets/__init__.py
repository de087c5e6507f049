"""Uploaded series."""
