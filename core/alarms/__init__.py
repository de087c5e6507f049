"""These sequential tests tell when a model has gone bad, both for its certificate and for its monitor."""
