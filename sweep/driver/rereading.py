"""Reading finished trials again from their stored output, once the sweep file asks otherwise."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from sweep.capture.collector import Capture
from sweep.capture.printed import PATTERN, Reader
from sweep.capture.result_files import FILE
from sweep.capture.streams import Stream
from sweep.config.schema import SweepFile
from sweep.events import Points, Reading, Reread, now
from sweep.scheduler.judge import refusal_to_read, unit_clashes
from sweep.screen import count, say, warn
from sweep.store.journal import Journal
from sweep.store.plan import PlannedTrial
from sweep.store.state import Record
from sweep.store.trial_files import TrialFiles
from sweep.worker.output import GAP


def read_again(file: SweepFile, trials: Sequence[PlannedTrial], journal: Journal) -> None:
    """It refuses to go on while a name that the file asks for can be read in several ways."""
    state, asked = journal.state, file.asked
    settled = [trial for trial in trials if file.is_settled(r := state[trial.key]) and r.code]
    due = {t.key: names for t in settled if (names := list(_outdated(state[t.key], asked)))}
    if due:
        say(f"Reading the output of {count(len(due), 'finished trial')} again.")
    for key in due:
        events = _reread(file, key, due[key], journal)
        journal.record(*events)
    for name in file.metrics:
        records = [state[key] for key in due if name in due[key]]
        if unfit := sum(name not in {*r.sources, *r.reading.get("unclear", ())} for r in records):
            warn(f"no line fits the pattern of `metrics.{name}` in {count(unfit, 'trial')}.")
    firsts = [state[trial.key].reading for trial in settled]
    for trial in settled:
        reading = state[trial.key].reading
        unclear = unit_clashes(reading, firsts) | reading.get("unclear", {})
        if unclear := {name: problem for name, problem in unclear.items() if name in asked}:
            raise refusal_to_read(trial.label, unclear)


def _outdated(record: Record, asked: Mapping[str, str]) -> Iterator[str]:
    """Releases up to 0.2 did not note what they had looked for."""
    then = record.reading.get("asked")
    for name, pattern in asked.items():
        source = record.sources.get(name) if name in record.results else None
        is_backfilled = name in record.results and name not in record.sources
        if is_backfilled or source in (FILE, "the study"):
            continue
        has_changed = then.get(name) != pattern if then else source != PATTERN
        if has_changed and (pattern or source in (None, PATTERN)):
            yield name


def _reread(file: SweepFile, key: str, names: list[str], journal: Journal) -> list[Points | Reread]:
    record, patterns = journal.state[key], {n: file.metrics[n] for n in names if n in file.metrics}
    points: defaultdict[int, dict[str, float]] = defaultdict(dict)
    capture = Capture(Path(), {})
    for lines in _attempts(file, key, journal):
        capture = read_lines(lines, names, patterns, bool(file.command))
        for logged in capture.batch(is_last=True):
            for step, _, values in logged.points:
                points[step] |= {name: value for name, value in values.items() if name in names}

    def renewed(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
        return {n: v for n, v in old.items() if n not in names} | {
            n: new[n] for n in names if n in new
        }

    then, moment = record.reading, now()
    reading = then | Reading(
        asked=file.asked,
        unclear=renewed(then.get("unclear", {}), capture.unclear),
        units=renewed(then.get("units", {}), capture.units()),
    )
    results = renewed({}, capture.results({}, set()) if record.status == "finished" else {})
    sources = renewed({}, capture.sources(PATTERN))
    rows = [(step, moment, values) for step, values in sorted(points.items()) if values]
    old = dict.fromkeys(
        {*names} & journal.curves(key).keys() & {*patterns, *sources, *capture.unclear}, 0.0
    )
    return [
        *([Points(trial=key, points=rows, withdrawn=old or None)] if rows or old else []),
        Reread(trial=key, names=names, results=results, sources=sources, reading=reading),
    ]


def read_lines(
    lines: list[str], names: list[str], patterns: dict[str, str], is_program: bool
) -> Capture:
    capture = Capture(Path(), {}, patterns)
    log = (lambda step, values: capture.add_own((step, 0, dict(values)))) if is_program else None
    reader = Reader(names, patterns, (), capture.take_in, log)
    for line in lines:
        reader.read(line)
    reader.finish()
    capture.settle(reader.results, names)
    return capture


def _attempts(file: SweepFile, key: str, journal: Journal) -> Iterator[list[str]]:
    """First those of the trial that it continues. A program's each begin with its command."""
    record = journal.state[key]
    if record.parent in journal.state.records:
        yield from _attempts(file, str(record.parent), journal)
    log = TrialFiles.of(journal.folder, record.storage, key).fetch_output()
    content = log.read_bytes() if log.exists() else b""
    if GAP in content:
        warn(f"the output of trial {key} was too long to keep, so its curves lack their middle.")
    lines: list[str] = []
    Stream(None, lines.append).receive_all(content)
    start = lines[0].split(" ")[:2] if file.command and lines else None
    attempt: list[str] = []
    for line in lines:
        if line.split(" ", 2)[:2] != start:
            attempt.append(line)
        elif attempt:
            yield attempt
            attempt = []
    yield attempt
