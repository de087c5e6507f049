"""This package is the `ergocert` command."""

from ergocert.app.cli.commands import cli, main

__all__ = ["cli", "main"]
