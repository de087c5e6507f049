"""This package serves fits, whether they are queued, running or finished."""
