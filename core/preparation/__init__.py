"""Preparation: from a table and a spec to the rows of a fit or a certificate. Every refusal happens here."""
