"""What the user asks of the runs: their own `analysis` block, or that of --spec, and --set."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from analysis import Spec
from analysis.spec import Objective
from analysis.validation import Complaint, unknown
from sweep.config.schema import AnalysisFile, SweepFile
from sweep.config.source import Source
from sweep.study import InputError
from sweep.values import texts_in


class Instructions:
    """Making one checks the file, so a fault is refused here, with its line."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.file = source.parse(AnalysisFile)
        self.spec = self.file.analysis or Spec()


_OPEN_TO_CHANGE = (
    *("analysis", "design", "objective", "tune", "average_over"),
    *("best_step", "notes", "not_secret"),
)


@dataclass(frozen=True)
class Question:
    spec: Path | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for path in self.overrides:
            if (key := path.partition(".")[0]) not in _OPEN_TO_CHANGE:
                hint = f" Did you mean `analysis.{path}`?" if key in Spec.model_fields else ""
                raise InputError(
                    f"--set {path}: the runs are made, so only `analysis.…`, `design.…`, "
                    "`objective`, `tune`, `average_over`, `best_step`, `notes` and `not_secret` "
                    f"can change.{hint}"
                )

    def asking(self, own: Source) -> Instructions:
        """What to do with the runs that `own` describes."""
        given = self._spec_file or own
        source = Source(given.text, given.label, given.folder)
        # A design that came with a table is about that table's runs.
        if not self.spec or ("provenance" in source.data and own.data):
            source.data.pop("design", None)
        if "best_step" in own.data:
            source.data.setdefault("best_step", copy.copy(own.data["best_step"]))
        source.override(self.overrides)
        if self.spec:
            _check_keys(source)
        return Instructions(source)

    @property
    def best_step_overrides(self) -> dict[str, Any]:
        return {path: v for path, v in self.overrides.items() if path.startswith("best_step")}

    def best_step(self, own: Source) -> Objective | None:
        """Apart from the rest, which in a pool only another file may complete."""
        given = self._spec_file if self._spec_file and "best_step" in self._spec_file.data else own
        source = Source(given.text, given.label, given.folder)
        source.data = {"best_step": source.data.get("best_step")}
        return source.override(self.best_step_overrides).parse(AnalysisFile).best_step

    @property
    def not_secret(self) -> list[str]:
        given = self._spec_file.data if self._spec_file else {}
        return [*texts_in([given.get("not_secret"), self.overrides.get("not_secret")])]

    def so_far(self, own: Source) -> Instructions | None:
        """As `asking`, if `own` is enough to tell. In a pool, another file may complete it."""
        try:
            return self.asking(own)
        except InputError:
            if self.spec:
                raise
            return None

    @cached_property
    def _spec_file(self) -> Source | None:
        """Read once, since it may be a pipe."""
        return Source.read(self.spec) if self.spec else None


def _check_keys(source: Source) -> None:
    """A `keep` that lost its indentation would otherwise filter nothing, and say nothing."""
    if all(source.data.get(key) is None for key in ("analysis", "objective")):
        raise InputError(
            f"{source.label} has no `analysis` block to say what to compare. "
            "Put `compare` and `outcomes` under a line `analysis:`."
        )
    for key in map(str, source.data):
        if key not in SweepFile.model_fields:
            problem = unknown("key", key, _OPEN_TO_CHANGE)
            if key in Spec.model_fields:
                problem = "this belongs in the `analysis` block. Indent it."
            raise source.refusal(Complaint((key,), problem))
