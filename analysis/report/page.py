"""The report: one HTML file that works offline, with its tables and figures beside it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from analysis.atomic import write_atomically
from analysis.presenting import display, leaders, methods, prose
from analysis.presenting.grid import as_grid
from analysis.report import parts
from analysis.report.attachments import Attachments, Image
from analysis.report.curves import Curve, curves_by_arm
from analysis.report.garbage import collecting_rarely
from analysis.report.plots.curves import learning_curves
from analysis.report.plots.dots import runs_by_arm
from analysis.report.plots.forest import forest_plot
from analysis.report.plots.style import COLOURS
from analysis.report.section import Section
from analysis.result import Analysis
from analysis.tables.writing import write_table

_TABLES = ("selection", "specifications", "influence", "by", "importance", "marginals")
_MOST_ARMS_DRAWN = 20
_MOST_OUTCOMES_DRAWN = 30
_MOST_CURVES_DRAWN = 12
_MOST_DROPS_LISTED = 200


@collecting_rarely()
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
    """Writes report.html, three CSV files, tables/ and figures/, and returns the page's path.

    Args:
        notes: Caveats to show above the answers.
        sweep_file: That file's text.
        curves: A row for each point of each run, with the columns trial, name, step and value.
        provenance: Labelled facts to show with the sweep file, such as versions and checksums.
    """
    out = Path(out)
    write_table(result.runs, out / "runs.csv")
    write_table(result.excluded, out / "excluded.csv")
    write_table(result.effects, out / "effects.csv")
    attached = Attachments([*notes, *result.warnings])
    for name in _TABLES:
        attached.data(name, getattr(result, name))
    named_curves = [] if curves is None else list(curves_by_arm(result, curves))
    page = _template().render(
        title=title,
        question=prose.question(result),
        tally=prose.tally(result),
        notes=[*notes, *result.notes],
        warnings=result.warnings,
        which_test=methods.which_test(result),
        is_compared=result.spec.compare is not None,
        best=parts.best(result, attached) if leaders.is_wanted(result) else None,
        verdict=prose.verdict(result),
        answers=prose.answers(result),
        legend=methods.legend(result),
        **_results(result, attached),
        parts=list(parts.further(result, attached)),
        curves=_curves(result, named_curves, attached),
        curve_count=len(named_curves),
        sections=[_section(section, attached) for section in sections],
        **_dropped(result, attached),
        method=methods.method(result),
        provenance=provenance,
        sweep_file=sweep_file,
    )
    attached.write(out)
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


def _results(result: Analysis, attached: Attachments) -> dict[str, Any]:
    measured = [name for name, arms in result.samples.items() if any(map(len, arms.values()))]
    drawn = measured[:_MOST_OUTCOMES_DRAWN] if len(result.arms) <= _MOST_ARMS_DRAWN else []
    grid = (display.side_by_side if len(result.arms) <= 2 else display.stacked)(result)
    forest = forest_plot(result)
    dots = {
        name: runs_by_arm(display.name_of(result, name), result.samples[name]) for name in drawn
    }
    return {
        "results": attached.table("Results", grid, methods.legend(result)) if measured else None,
        "other_tests": parts.other_tests(result, attached),
        "forest": None if forest is None else attached.figure("Effects", forest),
        "dots": [attached.figure(f"Runs: {name}", figure) for name, figure in dots.items()],
        "outcome_count": len(measured),
    }


def _curves(result: Analysis, curves: list[Curve], attached: Attachments) -> list[Image]:
    drawn = curves[:_MOST_CURVES_DRAWN] if len(result.arms) <= len(COLOURS) else []
    return [attached.figure(f"Curve: {curve.name}", learning_curves(*curve)) for curve in drawn]


def _section(section: Section, attached: Attachments) -> dict[str, Any]:
    title, text, table, image = section.title, section.text, None, None
    if section.table is not None and len(section.table.columns):
        table = attached.table(title, as_grid(section.table), section.caption)
    if section.figure is not None:
        try:
            image = attached.figure(title, section.figure)
        except (ValueError, RuntimeError) as error:  # matplotlib parses labels only as it draws
            text += f"\n\nThe figure cannot be drawn: {' '.join(str(error).split())}"
    return {
        "title": title,
        "paragraphs": [part for part in text.split("\n\n") if part.strip()],
        "table": table,
        "image": image,
        "caption": section.caption,
        "html": section.html,
    }


def _dropped(result: Analysis, attached: Attachments) -> dict[str, Any]:
    grid = display.dropped(result)
    return {
        "fates": attached.table("Runs by fate", display.fates(result)) if grid.rows else None,
        "dropped": attached.table("Dropped runs", grid) if grid.rows else None,
        "excluded": as_grid(result.excluded.head(_MOST_DROPS_LISTED)),
        "excluded_count": len(result.excluded),
    }
