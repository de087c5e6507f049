"""Each module here defines a method that a spec may name. They are found by themselves, so a new one is one file."""
