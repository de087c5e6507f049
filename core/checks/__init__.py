"""Data checks: signs that a true bound would be about the wrong thing. They warn or refuse, and choose nothing."""
