"""A table of runs in; filters, regressions, tables, figures and a report out.

The names in `__all__` are the public interface, and every module below is internal. They load on
first use, so checking a sweep file or reading a corpus does not import pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analysis.errors import InputError
    from analysis.planning.power import power
    from analysis.presenting.rounding import format_mean
    from analysis.presenting.terminal import summary
    from analysis.report.page import write_report
    from analysis.report.plots.style import blank_figure, blank_panels
    from analysis.report.section import Section
    from analysis.result import Analysis, analyze
    from analysis.runs.columns import finite_numbers
    from analysis.runs.pooling import pool
    from analysis.spec import Design, Spec
    from analysis.tables.reading import read_table
    from analysis.tables.writing import write_table
    from analysis.text.decoding import decode
    from analysis.text.files import read_file
    from analysis.text.numerals import read_truth
    from analysis.text.rows import read_header, read_rows, write_rows

__all__ = [
    "Analysis",
    "Design",
    "InputError",
    "Section",
    "Spec",
    "analyze",
    "blank_figure",
    "blank_panels",
    "decode",
    "finite_numbers",
    "format_mean",
    "pool",
    "power",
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
    "analyze": "result",
    "blank_figure": "report.plots.style",
    "blank_panels": "report.plots.style",
    "decode": "text.decoding",
    "finite_numbers": "runs.columns",
    "format_mean": "presenting.rounding",
    "pool": "runs.pooling",
    "power": "planning.power",
    "read_file": "text.files",
    "read_header": "text.rows",
    "read_rows": "text.rows",
    "read_table": "tables.reading",
    "read_truth": "text.numerals",
    "summary": "presenting.terminal",
    "write_report": "report.page",
    "write_rows": "text.rows",
    "write_table": "tables.writing",
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
