"""A file's text, and the rows and numbers in it. Nothing here loads pandas."""
