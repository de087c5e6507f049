"""This package fills in a certificate's records from the bounds, the conclusions and their words."""
