"""This package holds the metrics. `catalogue` finds each `Definition` at the top of a module, with no list to edit."""
