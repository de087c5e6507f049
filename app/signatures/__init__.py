"""This package serves certificates' signatures, and the public keys that check them."""
