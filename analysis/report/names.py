"""What the report calls a run or a pair. It comes from the table, so an export gives the same."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from analysis.arrays import Labels
from analysis.comparison import Comparison
from analysis.io.cells import fold
from analysis.io.values import label, plain
from analysis.ranking import folds_among
from analysis.runs.columns import find_column, find_columns, read_column, short_name

_NAME_COLUMNS = ("run_name", "tags.mlflow.runname", "name", "run")
_LONGEST_VALUE, _LONGEST_TEXT = 40, 80


def run_names(comparison: Comparison) -> Labels:
    """One for each row: `arch=OC #3` in a sweep, and else the table's own name, key or row."""
    runs, given = comparison.runs, _given_names(comparison)
    if comparison.origin.is_run_table:
        drawn = read_column(runs, "draw").labels != ""  # Other tools' runs may be pooled in.
        given = np.where(drawn, _sweep_names(comparison), given)
    uses = Counter(given)
    names = [
        f"row {row}" if not name else f"{name} (row {row})" if uses[name] > 1 else name
        for row, name in enumerate(given, start=1)
    ]
    return np.array(names, dtype=object)


def run_name(comparison: Comparison, row: int) -> str:
    """As it stands in a sentence. `row` counts from 0."""
    name = run_names(comparison)[row]
    return name if name == f"row {row + 1}" else f"run {name}"


def pair_name(comparison: Comparison, row: int) -> str:
    """By what the runs of the pair share, as in `#3` or `dataset=iris #3`."""
    assert comparison.pairing
    shared = comparison.pairing.columns
    if "draw" not in shared:
        return _settings(comparison, shared)[row] or f"of {run_name(comparison, row)}"
    settings = _settings(comparison, [name for name in shared if name != "draw"])[row]
    settings += " confirm" * comparison.is_confirmed
    return f"{settings} #{label(comparison.runs['draw'].iloc[row])}".strip()


def shortened(text: str, most: int = _LONGEST_TEXT) -> str:
    """The middle gives way, since long values such as paths often differ at the end.

    >>> shortened("models/large/a.pt", 10)
    'model…a.pt'
    """
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def _given_names(comparison: Comparison) -> Labels:
    runs = comparison.runs
    headers = {fold(str(header)): str(header) for header in runs.columns}
    # A column `name` may as well hold the model's.
    settings = find_columns(runs, [*comparison.design.parameters, comparison.factor.name])
    own = [headers[name] for name in _NAME_COLUMNS if name in headers]
    own = [header for header in own if find_column(runs, header) not in settings]
    names = np.full(len(runs), "", dtype=object)
    for header in [*own, "trial"]:
        names = np.where(names == "", read_column(runs, header).labels, names)
    return np.array([f"#{n}" if n.isdigit() else shortened(n) for n in names], dtype=object)


def _sweep_names(comparison: Comparison) -> list[str]:
    """As `sweep` labels its trials."""
    runs, design = comparison.runs, comparison.searched.design
    compared = [*filter(None, [comparison.spec.compare])]
    if not find_columns(runs, compared) <= find_columns(runs, design.parameters):
        compared = []
    varied = [
        name for name in ["sweep", *design.grid] if len(set(read_column(runs, name).labels)) > 1
    ]
    names = _settings(comparison, [*compared, *varied])
    if comparison.is_confirmed:
        folds = folds_among(design.average_over)
        cells = _settings(comparison, [*compared, *comparison.design.tuned_for, *folds])
        for row in np.flatnonzero(~comparison.searched.planned):
            names[row] = f"{cells[row]} confirm"
    draws = read_column(runs, "draw").labels
    marks = np.where(comparison.origin.is_earlier, " (earlier)", "")
    return ["{} #{}{}".format(*each).strip() for each in zip(names, draws, marks, strict=True)]


def _settings(comparison: Comparison, names: Sequence[str]) -> list[str]:
    runs = comparison.runs
    places = dict.fromkeys(find_column(runs, name) for name in names)
    columns = {
        short_name(runs, str(runs.columns[at])): [brief(value) for value in runs.iloc[:, at]]
        for at in places
        if at is not None
    }
    return [
        " ".join(f"{name}={values[row]}" for name, values in columns.items() if values[row])
        for row in range(len(runs))
    ]


def brief(value: Any) -> str:
    value = plain(value)
    if isinstance(value, float) and label(value) and not value.is_integer():
        return f"{value:.4g}"
    return (
        str(value).lower() if isinstance(value, bool) else shortened(label(value), _LONGEST_VALUE)
    )
