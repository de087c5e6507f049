"""This package turns a table and a spec into the rows of a fit or a certificate. Every refusal happens here."""
