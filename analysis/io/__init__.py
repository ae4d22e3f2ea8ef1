"""Files as text, YAML, rows and tables.

This imports nothing, so that using one module here does not load the libraries of the others.
"""
