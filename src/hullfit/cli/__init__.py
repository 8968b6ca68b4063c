"""The command line: one file a command, which parses, calls and prints.

A command is a function that returns the summary to print. It raises ValueError or OSError for a
user's mistake, and imports what it needs inside its body, so that ``--help`` stays quick.
"""

from hullfit.cli.app import main

__all__ = ["main"]
