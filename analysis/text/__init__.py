"""A file's text, and the rows and numbers in it. Nothing here loads pandas."""

from analysis.text.decoding import decode

__all__ = ["decode"]
