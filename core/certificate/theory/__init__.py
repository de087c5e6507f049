"""A certificate's sections on the papers' theorems. None of them is a bound on risk."""
