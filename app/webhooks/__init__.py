"""This package serves webhooks, which tell a team of fits and alarms without its polling."""
