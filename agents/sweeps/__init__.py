"""Bundled sweep files."""
