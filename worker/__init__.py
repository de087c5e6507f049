"""This package holds the worker processes, which run queued jobs and send webhooks."""
