"""What a DataFrame of runs says, whichever tool wrote it."""

from analysis.io.dialects import VERSIONS
from analysis.runs.columns import find_column, require_column
from analysis.runs.pooling import Pool, pooled, pooled_design
from analysis.runs.reshaping import one_row_each
from analysis.runs.statuses import ENDED

__all__ = [
    "ENDED",
    "VERSIONS",
    "Pool",
    "find_column",
    "one_row_each",
    "pooled",
    "pooled_design",
    "require_column",
]
