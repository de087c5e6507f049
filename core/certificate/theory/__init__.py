"""This package writes a certificate's sections on the papers' theorems. None of them is a bound on risk."""
