"""Blackbird's language matrices."""
