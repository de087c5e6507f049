"""This package checks an issued certificate, with no need of the service."""
