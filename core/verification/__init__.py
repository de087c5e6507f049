"""Checking an issued certificate, with no service."""
