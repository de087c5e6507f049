"""The typed records that a certificate is stored and sent as."""
