"""Run a sweep on Ray Tune, record it in MLflow, and get its runs as a table.

Importing this package loads the standard library alone.
"""

from sweep.api import analyze, best, curves, run, runs, trial
from sweep.study import InputError

__all__ = ["InputError", "analyze", "best", "curves", "run", "runs", "trial"]
