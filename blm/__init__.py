"""Blackbird's language matrices: files, a generator, an audit and the VIB model."""
