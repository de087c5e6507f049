"""This package serves data sets, which are the series that users upload."""
