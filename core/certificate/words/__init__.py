"""This package writes a certificate's sentences from its fields. Nothing is decided by reading them."""
