"""The copy of a project, each attempt's working folder, and the version of code and data."""
