"""Warnings about the user's input, on stderr."""

import sys


def warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)
