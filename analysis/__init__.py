"""A table of runs in; filters, regressions, tables, figures and a report out.

Names load on first use, so checking a sweep file or reading a corpus does not import pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analysis.comparison import analyze
    from analysis.delimited import read_rows
    from analysis.display import format_mean
    from analysis.errors import InputError
    from analysis.planning import power
    from analysis.plots.style import blank_figure
    from analysis.pooling import pool
    from analysis.report import write_report
    from analysis.result import Analysis
    from analysis.section import Section
    from analysis.spec import Design, Spec
    from analysis.tables import read_table, write_table
    from analysis.terminal import summary

__all__ = [
    "Analysis",
    "Design",
    "InputError",
    "Section",
    "Spec",
    "analyze",
    "blank_figure",
    "format_mean",
    "pool",
    "power",
    "read_rows",
    "read_table",
    "summary",
    "write_report",
    "write_table",
]

_MODULES = {
    "Analysis": "result",
    "Design": "spec",
    "InputError": "errors",
    "Section": "section",
    "Spec": "spec",
    "analyze": "comparison",
    "blank_figure": "plots.style",
    "format_mean": "display",
    "pool": "pooling",
    "power": "planning",
    "read_rows": "delimited",
    "read_table": "tables",
    "summary": "terminal",
    "write_report": "report",
    "write_table": "tables",
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
