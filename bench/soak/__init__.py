"""The full service under random faults."""
