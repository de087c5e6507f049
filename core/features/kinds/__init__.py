"""Each module here defines kinds of feature. They are found by themselves, so a new kind is one new file."""
