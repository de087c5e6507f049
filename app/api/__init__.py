"""The service as a whole: the factory, the server, and the middleware around every route."""
