"""These are the typed records that a certificate is stored and sent as."""
