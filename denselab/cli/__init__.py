"""The command line. `app` parses and checks the arguments, and only then imports a command's module."""

from denselab.cli.app import main

__all__ = ["main"]
