"""Settings, database tables, and the few operations on them."""
