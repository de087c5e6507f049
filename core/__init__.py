"""The mathematics, and reading tables. Knows nothing of HTTP, queues or databases."""
