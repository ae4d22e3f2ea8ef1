"""A table of runs in; filters, regressions, tables, figures and a report out.

Names load on first use, so checking a sweep file or reading a corpus does not import pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analysis.comparison import analyze
    from analysis.delimited import read_rows
    from analysis.errors import InputError
    from analysis.report import Section, write_report
    from analysis.result import Analysis
    from analysis.spec import Spec
    from analysis.tables import read_table, write_table
    from analysis.terminal import summary

__all__ = [
    "Analysis",
    "InputError",
    "Section",
    "Spec",
    "analyze",
    "read_rows",
    "read_table",
    "summary",
    "write_report",
    "write_table",
]

_MODULES = {
    "Analysis": "result",
    "InputError": "errors",
    "Section": "report",
    "Spec": "spec",
    "analyze": "comparison",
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
