"""This package serves jobs, in which a worker certifies a user's own model in the background."""
