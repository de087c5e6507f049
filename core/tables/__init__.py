"""From a file's bytes to a typed table on a clock."""
