"""The inequalities behind every certified number. They know nothing of rows, models or words."""
