"""A certificate's sentences. They follow from its fields, and nothing is decided by reading them."""
