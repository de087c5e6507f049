"""Certificates, and their reports."""
