"""These are the inequalities behind every certified number. They know nothing of tables, models or words."""
