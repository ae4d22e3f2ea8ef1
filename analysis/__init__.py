"""A table of runs in; filters, regressions, tables, figures and a report out.

The names in `__all__` are all that a study may import, and those that the docs name are the public
interface. They load on first use, so checking a sweep file or reading a corpus does not import
pandas. No module may have one of these names, since importing it would hide the function.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analysis.errors import InputError
    from analysis.io.cells import read_truth
    from analysis.io.delimited import read_header, read_rows, write_rows
    from analysis.io.tables import read_table, write_table
    from analysis.io.text import decode, read_file
    from analysis.io.yaml12 import TextDocument
    from analysis.report.page import preload, write_report
    from analysis.report.plots.style import blank_figure, blank_panels
    from analysis.report.rounding import format_mean
    from analysis.report.section import Section
    from analysis.report.terminal import summary
    from analysis.result import Analysis, analyze
    from analysis.runs.columns import finite_numbers
    from analysis.runs.pooling import pool
    from analysis.sample_size import power
    from analysis.spec import Design, Spec
    from analysis.validation import first_complaint

__all__ = [
    "Analysis",
    "Design",
    "InputError",
    "Section",
    "Spec",
    "TextDocument",
    "analyze",
    "blank_figure",
    "blank_panels",
    "decode",
    "finite_numbers",
    "first_complaint",
    "format_mean",
    "pool",
    "power",
    "preload",
    "read_file",
    "read_header",
    "read_rows",
    "read_table",
    "read_truth",
    "summary",
    "write_report",
    "write_rows",
    "write_table",
]

_MODULES = {
    "Analysis": "result",
    "Design": "spec",
    "InputError": "errors",
    "Section": "report.section",
    "Spec": "spec",
    "TextDocument": "io.yaml12",
    "analyze": "result",
    "blank_figure": "report.plots.style",
    "blank_panels": "report.plots.style",
    "decode": "io.text",
    "finite_numbers": "runs.columns",
    "first_complaint": "validation",
    "format_mean": "report.rounding",
    "pool": "runs.pooling",
    "power": "sample_size",
    "preload": "report.page",
    "read_file": "io.text",
    "read_header": "io.delimited",
    "read_rows": "io.delimited",
    "read_table": "io.tables",
    "read_truth": "io.cells",
    "summary": "report.terminal",
    "write_report": "report.page",
    "write_rows": "io.delimited",
    "write_table": "io.tables",
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
