"""A plan as it is stored: enough to read a sweep's runs without its file or its study."""

import contextlib
import itertools
import json
import os
import shutil
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from analysis.errors import nearest_or_all
from analysis.io import yaml12
from analysis.io.atomic import replacing
from sweep.masking import Mask
from sweep.store.folder import FORMAT, SweepFolder, check_format, home
from sweep.store.state import Record
from sweep.study import InputError
from sweep.values import digest, texts_in

CELL = "cell"
"""The column of the names under `cells`."""


@dataclass(frozen=True)
class PlannedTrial:
    key: str
    draw: int
    seed: int
    params: dict[str, Any]
    label: str
    stage: str | None = None
    """`search` or `confirm`, in a sweep that has both."""
    is_earlier: bool = False
    """Whether it finished under an earlier plan, and is kept only so that it can win."""
    cell: str | None = None
    """Its name under `cells`, which is no part of its key and is given to no script."""

    @property
    def named(self) -> dict[str, str]:
        return {} if self.cell is None else {CELL: self.cell}

    def as_run(self, record: Record) -> Self:
        """With the parameters that an adaptive search gave it, if any did."""
        return self if record.params is None else replace(self, params=record.params)

    def with_defaults(
        self, defaults: dict[str, Any] | None, conditional: Container[str]
    ) -> dict[str, Any]:
        """A parameter that `when` left out does not apply, so its default is no setting."""
        rest = (name for name in defaults or () if name not in self.params)
        return self.params | {n: (defaults or {})[n] for n in rest if n not in conditional}

    def masked(self, mask: Mask) -> Self:
        return replace(self, params=mask(self.params), label=mask(self.label))


def find_trial(trials: list[PlannedTrial], text: str) -> PlannedTrial:
    """By its key, its run's name, or the start of its key."""
    found = [trial for trial in trials if text in (trial.key, trial.label)]
    found = found or [trial for trial in trials if text and trial.key.startswith(text)]
    if len(found) == 1:
        return found[0]
    if found:
        some = ", ".join([f"{t.key} ({t.label})" for t in found[:4]] + ["…"] * (len(found) > 4))
        raise InputError(f"`{text}` fits {len(found):,} trials: {some}. Give more of the key.")
    hint = nearest_or_all(text, [trial.label for trial in trials])
    raise InputError(f"no trial has `{text}` as its name, or as the start of its key.{hint}")


@dataclass(frozen=True)
class Plan:
    name: str
    sweep_file: str
    """The file's text, with any overrides applied."""
    folder: str
    """Where the file's relative paths start."""
    filename: str
    home: str
    """Where the store was."""
    study: str
    study_reports: bool
    """Whether the study has `report`. If not, analysis need not import it."""
    defaults: dict[str, Any]
    notes: list[str]
    trials: list[PlannedTrial]
    stop_rule: str | None = None
    """Tells the looks that were taken under its `stop` from those under another."""
    looks: Sequence[int] = ()
    """How many draws each of them is to take."""

    @property
    def start(self) -> Path:
        """`folder` as of now. A project that was copied with its store uses its own files."""
        moved = (home() / os.path.relpath(Path(self.folder).resolve(), self.home)).resolve()
        if str(home()) != self.home and (moved / self.filename).is_file():
            return moved
        return Path(self.folder) if Path(self.folder).is_dir() else Path.cwd()

    def in_stage(self, stage: str) -> list[PlannedTrial]:
        """Without `confirm`, one stage both searches and gives the answer."""
        trials = (trial for trial in self.trials if trial.stage in (stage, None))
        return [trial for trial in trials if stage == "search" or not trial.is_earlier]

    def params_of(self, trial: PlannedTrial, record: Record) -> dict[str, Any]:
        """Those given, then the defaults that it ran with, or would."""
        defaults = self.defaults if record.defaults is None else record.defaults
        return trial.as_run(record).with_defaults(defaults, self.conditional)

    def alike(self, seen: list[PlannedTrial], trials: list[PlannedTrial]) -> list[PlannedTrial]:
        """Those of `trials` whose arm and task are among those `seen`."""
        asked = self.written.get("analysis") or {}
        for name in texts_in([asked.get("compare"), asked.get("by")]):
            name = name.removeprefix("params.")
            values = {digest((t.named | t.params).get(name)) for t in seen}
            trials = [t for t in trials if digest((t.named | t.params).get(name)) in values]
        return trials

    @property
    def conditional(self) -> Container[str]:
        return self.written.get("when") or ()

    @cached_property
    def written(self) -> dict[str, Any]:
        """The keys of its sweep file."""
        return dict(yaml12.Document(self.sweep_file, self.name).value or {})

    def masked(self, mask: Mask) -> Self:
        """Releases up to 0.2 took secrets in a sweep file, and stored them."""
        texts = {name: vars(self)[name] for name in ("study", "defaults", "notes")}
        trials = [trial.masked(mask) for trial in self.trials]
        return replace(self, sweep_file=mask.yaml(self.sweep_file), trials=trials, **mask(texts))

    def to_json(self) -> str:
        trials = [
            {n: v for n, v in vars(trial).items() if v is not None and v is not False}
            for trial in self.trials
        ]
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        own = {n: v for n, v in own.items() if v or n not in ("stop_rule", "looks")}
        return json.dumps({"format": FORMAT, **own, "trials": trials})

    @classmethod
    def from_json(cls, text: str | bytes, source: Path | str) -> Self:
        damaged = InputError(f"{source}: the plan is damaged. `sweep run` rewrites it.")
        try:
            given = dict(json.loads(text))
        except (ValueError, TypeError):
            raise damaged from None
        check_format(given.pop("format", None), source)
        try:
            trials = [PlannedTrial(**each) for each in given.pop("trials")]
            return cls(**given, trials=trials)
        except (KeyError, TypeError):
            raise damaged from None


def load_plan(folder: SweepFolder) -> Plan:
    return Plan.from_json(folder.plan.read_bytes(), folder.plan)


def save_plan(plan: Plan, folder: SweepFolder) -> None:
    """Make `plan` the latest. The one before is kept, as it still describes its own trials."""
    content = plan.to_json().encode()
    if folder.plan.exists():
        if folder.plan.read_bytes() == content:
            return
        folder.earlier_plans.mkdir(exist_ok=True)
        paths = (folder.earlier_plans / f"{number}.json" for number in itertools.count(1))
        shutil.copy2(folder.plan, next(path for path in paths if not path.exists()))
    with replacing(folder.plan) as file:
        file.write(content)


def stored_plans(folder: SweepFolder) -> Iterator[Plan]:
    """The latest first."""
    earlier = sorted(folder.earlier_plans.glob("*.json"), key=lambda p: (len(p.name), p.name))
    for path in (folder.plan, *reversed(earlier)):
        with contextlib.suppress(InputError, FileNotFoundError):  # a damaged one is set aside too
            yield Plan.from_json(path.read_bytes(), path)


def known_trials(folder: SweepFolder, keys: Iterable[str]) -> dict[str, PlannedTrial]:
    """Each as the latest plan that had it describes it. It reads no more plans than that takes."""
    wanted, plans = set(keys), stored_plans(folder)
    found: dict[str, PlannedTrial] = {}
    while wanted and (plan := next(plans, None)):
        found |= {trial.key: trial for trial in plan.trials if trial.key in wanted}
        wanted -= found.keys()
    return found
