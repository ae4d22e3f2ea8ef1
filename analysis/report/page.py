"""The page, part by part, and the files beside it."""

import functools
import importlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import jinja2
import pandas as pd

from analysis.io.atomic import write_atomically
from analysis.io.tables import write_table
from analysis.report import collecting_rarely, findings, methods, settings, task_text
from analysis.report.attachments import Attachments
from analysis.report.blocks import Block, Caption, Facts, Fold, Html, Listing, Part, Prose, Text
from analysis.report.grid import as_grid
from analysis.report.markup import as_latex, escape_latex
from analysis.report.parts import (
    comparison,
    explorer,
    front,
    overview,
    parameters,
    runs,
    search,
    tasks,
)
from analysis.report.section import Section
from analysis.result import Analysis, working_ahead
from analysis.wording import counted

_TABLES = (
    *("selection", "specifications", "influence", "by"),
    *("marginals", "tuning", "ranges", "aggregate", "importance"),
)
_LOADED_LATE = (
    *(f"matplotlib.backends.backend_{kind}" for kind in ("agg", "pdf", "svg")),
    *("analysis.report.terminal", "sklearn.ensemble", "opda.nonparametric"),
)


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
        notes: Sentences to show beside the answer.
        sweep_file: That file's text.
        curves: A row for each point of each run, with the columns trial, name, step and value.
        provenance: Labelled facts to show with the sweep file, such as versions and checksums.
    """
    out, curves = Path(out), result.curves if curves is None else curves
    write_table(result.runs, out / "runs.csv")
    with working_ahead(result):
        write_table(result.excluded, out / "excluded.csv")
        warnings = findings.warnings(result, curves)
        attached = Attachments([*notes, *warnings])
        first = overview.overview(result, notes, warnings, attached)
        for name in _TABLES:
            attached.data(name, getattr(result, name))
        write_table(result.effects, out / "effects.csv")
    searched = [*search.curves(result, attached), *parameters.best(result, attached)]
    compared = [*tasks.main(result, attached), *tasks.across(result, curves, attached)]
    compared += [*comparison.results(result, attached), *comparison.subgroups(result, attached)]
    compared += [*search.chosen(result, attached), *tasks.trend(result, attached)]
    paragraphs = [settings.paragraph(result), " ".join(methods.method(result))]
    method: list[Block] = [Prose([*filter(None, [*paragraphs, task_text.method(result)])])]
    method += [Fold("What the terms mean", [Facts(methods.terms(result))]), Facts(provenance)]
    parts = [
        *comparison.answers(result),
        *(compared + searched if result.comparison.is_confirmed else searched + compared),
        *front.front(result, attached),
        *comparison.robustness(result, attached),
        *parameters.what_matters(result, attached),
        *explorer.runs(result),
        *runs.dots(result, attached),
        *runs.curves(result, curves, attached),
        *_study_parts(sections, attached),
        *runs.dropped(result, attached),
        Part("method", "Method", "What was done, in words for a paper", method),
    ]
    if sweep_file:
        parts.append(Part("sweep-file", "Sweep file", "", [Listing(sweep_file)]))
    attached.draw()
    page = _template("report.html").render(
        title=title, first=first, parts=parts, counted=counted, columns=methods.own_columns(result)
    )
    attached.write(out)
    write_atomically(out / "report.html", page.encode(errors="backslashreplace"))
    return out / "report.html"


def first_screen(result: Analysis) -> str:
    """As a fragment for a notebook, whose own styles it leaves alone."""
    attached = Attachments([])
    first = overview.overview(result, [], findings.warnings(result, result.curves), attached)
    plot = (
        first.plot or parameters.first_plot(result, attached) or runs.first_plot(result, attached)
    )
    attached.draw()
    return _template("notebook.html").render(first=first, plot=plot)


@collecting_rarely()
def preload() -> None:
    """Loads all that a report needs, for a caller who has time to spare before it."""
    for name in _LOADED_LATE:
        importlib.import_module(name)
    _template("report.html")
    explorer.plotly()


def _study_parts(given: Sequence[Section], attached: Attachments) -> Iterator[Part]:
    for number, section in enumerate(given, start=1):
        blocks = list(_section_blocks(section, attached))
        yield Part(f"section-{number}", section.title, "", blocks, is_studys=True)


def _section_blocks(section: Section, attached: Attachments) -> Iterator[Block]:
    yield from map(Text, section.text.split("\n\n"))
    if section.table is not None and len(section.table.columns):
        yield attached.table(section.title, as_grid(section.table), section.caption)
    if section.figure is not None:
        yield attached.figure(section.title, section.figure)
    yield Html(section.html)
    yield Caption(section.caption)


@functools.cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters |= {"as_latex": as_latex, "escape_latex": escape_latex}
    return environment.get_template(name)
