"""The sequential tests that tell when a model has gone bad, for its certificate and for its monitor."""
