"""The processes that run fits."""
