"""Certificates' signatures, and the public keys that check them."""
