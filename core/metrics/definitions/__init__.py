"""The metrics. Every `Definition` at the top of a module here is found by `catalogue`, with no list to edit."""
