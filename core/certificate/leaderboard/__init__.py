"""This package ranks several candidates' predictions of the same outcomes, and joins their findings into one."""
