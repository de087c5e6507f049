"""Certificates of own models that are left to the workers."""
