"""What a DataFrame of runs says, whichever tool wrote it."""

from analysis.runs.designs import pooled_design
from analysis.runs.dialects import VERSIONS
from analysis.runs.names import find_column, require_column
from analysis.runs.pooling import Pool, pooled
from analysis.runs.statuses import ENDED

__all__ = ["ENDED", "VERSIONS", "Pool", "find_column", "pooled", "pooled_design", "require_column"]
