"""This package looks for signs that a true bound would be about the wrong thing. It warns or refuses, never chooses."""
