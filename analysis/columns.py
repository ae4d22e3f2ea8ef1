import pandas as pd

from analysis.errors import InputError
from analysis.runs.names import _hint
from analysis.runs.names import find_column as find_column


def unknown_column(runs: pd.DataFrame, name: str, key: str) -> InputError:
    return InputError(f"analysis.{key}: the runs have no column `{name}`.{_hint(runs, name)}")
