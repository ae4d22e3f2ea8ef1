"""The page, part by part, and the files beside it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
import pandas as pd

from analysis.atomic import write_atomically
from analysis.presenting import methods, prose
from analysis.report.attachments import Attachments
from analysis.report.garbage import collecting_rarely
from analysis.report.parts import answers, comparing, exploring, runs, study
from analysis.report.parts.blocks import Facts, Listing, Part, Text
from analysis.report.section import Section
from analysis.result import Analysis
from analysis.tables.writing import write_table

_TABLES = ("selection", "specifications", "influence", "by", "importance", "marginals")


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
    parts = [
        *answers.findings(result),
        *exploring.best(result, attached),
        *answers.results(result, attached),
        *comparing.subgroups(result, attached),
        *comparing.robustness(result, attached),
        *exploring.what_matters(result, attached),
        *runs.dots(result, attached),
        *runs.curves(result, curves, attached),
        *study.sections(sections, attached),
        *runs.dropped(result, attached),
        Part("method", "Method", [Text(" ".join(methods.method(result))), Facts(provenance)]),
    ]
    if sweep_file:
        parts.append(Part("sweep-file", "Sweep file", [Listing(sweep_file)]))
    lead = f"{prose.question(result)} {prose.tally(result)}"
    page = _template().render(title=title, lead=lead, notes=[*notes, *result.notes], parts=parts)
    attached.write(out)
    write_atomically(out / "report.html", page.encode(errors="backslashreplace"))
    return out / "report.html"


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("report.html")
