"""How far a sweep has come, why trials failed, and what the finished ones were made with."""

import functools
import platform
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata

from sweep.screen import count, duration
from sweep.store.decision import Stopped, needed, next_look, stopped
from sweep.store.plan import Plan
from sweep.store.state import STATUSES, Record, State

_MAX_REASONS = 5
_MAX_LABELS = 4
_WARM_UP_SECONDS = 300


@dataclass(frozen=True)
class Failure:
    trial: str
    label: str
    error: str
    traceback: str


@dataclass(frozen=True)
class SweepStatus:
    name: str
    total: int
    counts: dict[str, int]
    active: bool
    """Whether a driver is running the sweep now."""
    waiting: str | None
    """The node that no trial can start without."""
    seconds_left: float | None
    failures: list[Failure]
    stopped: Stopped | None
    next_look: int | None
    """After how many draws `stop` will next test."""
    warnings: list[str]

    @property
    def headline(self) -> str:
        order = ("finished", "running", "pending", "failed", "pruned")
        parts = [f"{self.counts[status]:,} {status}" for status in order if self.counts[status]]
        line = f"{self.name}: {count(self.total, 'trial')}, {', '.join(parts)}."
        if self.waiting:
            line += f" Waiting for {self.waiting}."
        elif self.seconds_left:
            line += f" About {duration(self.seconds_left)} left."
        if self.next_look:
            line += f" The next look is after {self.next_look:,} draws."
        if self.stopped:
            line += f" {self.stopped}"
        elif self.counts["pending"] and not self.active:
            line += " Not running now."
        return line

    def explain_failures(self) -> str:
        """Each distinct error once, the commonest first and with its traceback."""
        by_error = defaultdict(list)
        for failure in self.failures:
            by_error[failure.error].append(failure)
        groups = sorted(by_error.values(), key=len, reverse=True)
        blocks: list[str] = []
        for group in groups[:_MAX_REASONS]:
            labels = [f.label for f in group[:_MAX_LABELS]] + ["…"] * (len(group) > _MAX_LABELS)
            block = f"{count(len(group), 'trial')} failed ({', '.join(labels)}): {group[0].error}"
            blocks.append(block if blocks else f"{block}\n{group[0].traceback.rstrip()}")
        if others := groups[_MAX_REASONS:]:
            blocks.append(f"`sweep status --json` lists {count(len(others), 'other error')}.")
        return "\n\n".join(blocks)


def status_of(plan: Plan, state: State) -> SweepStatus:
    records = {trial.key: state[trial.key] for trial in plan.trials}
    tally = Counter(record.status for record in records.values())
    to_come = [t.key for t in needed(plan, state) if state[t.key].status in ("pending", "running")]
    return SweepStatus(
        name=plan.name,
        total=len(records),
        counts={status: tally[status] for status in STATUSES},
        active=state.driver is not None,
        waiting=state.waiting,
        seconds_left=seconds_left(state, records, to_come),
        stopped=stopped(plan, state),
        next_look=next_look(plan, state),
        warnings=trial_warnings(plan, state),
        failures=[
            Failure(trial.key, trial.label, record.error or "", record.traceback or "")
            for trial in plan.trials
            if (record := records[trial.key]).status == "failed"
        ],
    )


def topic_of(warning: str) -> str:
    """What follows a colon is an example."""
    return warning.partition(":")[0]


def trial_warnings(plan: Plan, state: State) -> list[str]:
    """One for each topic."""
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for trial in plan.trials:
        unclear = (record := state[trial.key]).reading.get("unclear", ())
        doubts = (f"`{name}` could be read in several ways, and has no result." for name in unclear)
        for warning in (*record.warnings, *doubts):
            found[topic_of(warning)].setdefault(trial.label, warning)
    return [
        f"In trial {label}{f' and {len(others):,} more' if others else ''}, {warning}"
        for (label, warning), *others in (each.items() for each in found.values())
    ]


def seconds_left(state: State, planned: Iterable[str], to_come: Collection[str]) -> float | None:
    """From the times of the trials so far, and None until one that has ended can tell.

    Short trials end first, so those that still run count too, as in Kaplan and Meier's estimate.
    """
    if not to_come:
        return 0
    now, records = time.time(), {key: state[key] for key in planned}
    spent = {key: record.seconds_until(now) for key, record in records.items()}
    ended = {key for key, record in records.items() if record.status in ("finished", "pruned")}
    # The first trials also compile and fill caches, which may take longer than a short trial.
    first_end = min((records[key].updated for key in ended), default=0)
    seen = ended | (state.running & records.keys())
    first = {key for key in seen if records[key].last_started < first_end}
    warm = seen if any(spent[key] > _WARM_UP_SECONDS for key in first) else seen - first
    if not (warm := warm if warm & ended else set() if state.driver else ended):
        return None
    # A running trial will take the mean of the longer ones. If none has ended, it is half done.
    whole: dict[str, float] = {}
    total, longer, is_bounded = 0.0, 0, False
    for key in sorted(seen, key=lambda key: (spent[key], key in ended), reverse=True):
        guess = total / longer if is_bounded else 2 * spent[key]
        whole[key] = spent[key] if key in ended else guess
        if key in warm:
            total, longer, is_bounded = total + whole[key], longer + 1, is_bounded or key in ended
    typical = total / longer
    remaining = [max(whole.get(key, typical) - spent[key], typical / 20) for key in to_come]
    return max(sum(remaining) / state.slots, *remaining)


CODE, DATA = "Study's code", "Data checksum"


@functools.cache
def installed_versions() -> str:
    versions = [f"Python {platform.python_version()}"]
    for package in ("sweeplab", "ray", "torch", "numpy"):
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    return ", ".join(versions)


def provenance(records: Iterable[Record]) -> dict[str, str]:
    """Of the finished runs, with counts where they differ."""
    finished = [record for record in records if record.status == "finished"]
    facts: dict[str, Counter[str | None]] = {
        "Trained with": Counter(record.versions for record in finished),
        CODE: Counter(record.code for record in finished),
        "Measured with": Counter(", then ".join(record.measured_by) for record in finished),
        DATA: Counter(record.data for record in finished),
    }
    described = {
        label: "; ".join(
            f"{value or 'none'} ({count(runs, 'run')})" if len(tally) > 1 else str(value)
            for value, runs in tally.items()
        )
        for label, tally in facts.items()
        if any(tally)
    }
    if mixed := sum(record.is_mixed for record in finished):
        described["Resumed after a change of code, defaults or data"] = count(mixed, "run")
    return described
