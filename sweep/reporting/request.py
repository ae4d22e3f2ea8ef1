"""What the user asks of the runs: their own `analysis` block, or that of --spec, and --set."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analysis import Spec
from sweep.planning.schema import AnalysisFile
from sweep.planning.source import Source
from sweep.study import InputError

_OPEN_TO_CHANGE = ("analysis", "design", "objective", "notes")


@dataclass(frozen=True)
class Request:
    spec: Path | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for path in self.overrides:
            if (key := path.partition(".")[0]) not in _OPEN_TO_CHANGE:
                hint = f" Did you mean `analysis.{path}`?" if key in Spec.model_fields else ""
                raise InputError(
                    f"--set {path}: the runs are made, so only `analysis.…`, `design.…`, "
                    f"`objective` and `notes` can change.{hint}"
                )

    def asking(self, own: Source) -> Source:
        """The file that says what to do with the runs that `own` describes."""
        source = Source.read(self.spec) if self.spec else Source(own.text, own.label, own.folder)
        # A design that came with a table is about that table's runs.
        if not self.spec or ("provenance" in source.data and own.data):
            source.data.pop("design", None)
        source.override(self.overrides)
        if self.spec and all(source.data.get(key) is None for key in ("analysis", "objective")):
            raise InputError(
                f"{source.label} has no `analysis` block to say what to compare. "
                "Give --spec a file that has one."
            )
        return source


def spec_in(source: Source) -> Spec:
    return source.parse(AnalysisFile).analysis or Spec()


def measures_in(spec: Spec) -> list[str]:
    """The outcomes, and the columns that their fits use."""
    names = (
        name
        for measure, outcome in spec.outcomes.items()
        for name in (measure, *outcome.controls, outcome.above_median)
    )
    return [name for name in dict.fromkeys(names) if name]


def columns_in(spec: Spec) -> list[str]:
    names = [spec.compare, *spec.by, *(spec.pair_by or []), *spec.keep, *measures_in(spec)]
    return [name for name in dict.fromkeys(names) if name]
