"""Links that show one report to people with no key."""
