"""This package tells a caller which team its key belongs to, and how much that team stores."""
