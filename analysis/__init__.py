"""A table of runs in; filters, regressions, tables, figures and a report out.

Names load on first use, so checking a sweep file or reading a corpus does not import pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analysis.delimited import read_rows
    from analysis.errors import InputError
    from analysis.spec import Spec

__all__ = ["InputError", "Spec", "read_rows"]

_MODULES = {
    "InputError": "errors",
    "Spec": "spec",
    "read_rows": "delimited",
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
