"""A file's text, and the rows and numbers in it, without loading pandas."""

from analysis.text.decoding import decode

__all__ = ["decode"]
