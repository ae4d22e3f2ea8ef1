"""The report: one HTML file that works offline, with its tables beside it as CSV."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from analysis import display, prose
from analysis.atomic import write_atomically
from analysis.plots import as_data_url, runs_by_arm
from analysis.result import Analysis
from analysis.tables import write_table
from analysis.values import label

_MOST_ARMS_DRAWN = 20
_MOST_DROPS_LISTED = 200


@dataclass(frozen=True, eq=False)
class Section:
    """A study's own part of the report. `text` is plain, and a blank line ends a paragraph."""

    title: str
    text: str = ""
    table: pd.DataFrame | None = None
    figure: Figure | None = None


def write_report(
    result: Analysis,
    out: str | Path,
    *,
    title: str,
    notes: Sequence[str] = (),
    sections: Sequence[Section] = (),
    sweep_file: str | None = None,
    curves: pd.DataFrame | None = None,
    provenance: Mapping[str, str] = {},
) -> Path:
    """Writes report.html, runs.csv, excluded.csv and effects.csv, and returns the first's path.

    `notes` are caveats to show above the answers, and `sweep_file` is that file's text.
    """
    out = Path(out)
    write_table(result.runs, out / "runs.csv")
    write_table(result.excluded, out / "excluded.csv")
    write_table(result.effects, out / "effects.csv")
    measured = {
        outcome: samples
        for outcome, samples in result.samples.items()
        if any(map(len, samples.values()))
    }
    layout = display.side_by_side if len(result.arms) <= 2 else display.stacked
    drawn = measured if len(result.arms) <= _MOST_ARMS_DRAWN else {}
    page = _template().render(
        title=title,
        question=prose.question(result),
        tally=prose.tally(result),
        notes=[*notes, *result.notes],
        answers=prose.answers(result),
        results=layout(result) if measured else None,
        legend=prose.legend(result),
        figures={outcome: as_data_url(runs_by_arm(arms)) for outcome, arms in drawn.items()},
        sections=[_section(section) for section in sections],
        dropped=display.dropped(result),
        excluded=_grid(result.excluded.head(_MOST_DROPS_LISTED)),
        excluded_count=len(result.excluded),
        method=prose.method(result),
        sweep_file=sweep_file,
    )
    write_atomically(out / "report.html", page.encode(errors="backslashreplace"))
    return out / "report.html"


def _template() -> jinja2.Template:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template("report.html")


def _section(section: Section) -> dict[str, Any]:
    return {
        "title": section.title,
        "paragraphs": [part for part in section.text.split("\n\n") if part.strip()],
        "table": None if section.table is None else _grid(section.table),
        "image": None if section.figure is None else as_data_url(section.figure),
    }


def _grid(table: pd.DataFrame) -> display.Grid:
    """The index shows when it holds more than row numbers, as after a `groupby`."""
    if any(table.index.names) or not pd.api.types.is_integer_dtype(table.index):
        names = [name or "" for name in table.index.names]
        table = table.reset_index(names=names, allow_duplicates=True)
    header = tuple(
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
        for name in table.columns
    )
    rows = [display.Row(tuple(map(_cell, row))) for row in table.to_numpy(dtype=object)]
    words = [at for at, kind in enumerate(table.dtypes) if not pd.api.types.is_numeric_dtype(kind)]
    return display.Grid(header, rows, text_columns=max(words, default=-1) + 1)


def _cell(value: Any) -> str:
    return label(float(f"{value:.5g}") if isinstance(value, float) and abs(value) < 1e5 else value)
