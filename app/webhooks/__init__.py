"""Hearing of fits and alarms without polling."""
