"""This package assembles the service: the factory, the server, and the middleware around every route."""

from ergocert.app.api.factory import create_app

__all__ = ["create_app"]
