"""The rows that come after a certificate, and what they say of its model."""
