"""What a DataFrame of runs says, whichever tool wrote it."""

from analysis.runs.names import find_column, require_column

__all__ = ["find_column", "require_column"]
