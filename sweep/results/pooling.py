"""Several subjects as one, with a `sweep` column to tell them apart."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

import pandas as pd

from analysis import Spec
from analysis.io import yaml12
from analysis.runs import VERSIONS, Pool, find_column, pooled, pooled_design
from analysis.spec import named_columns
from sweep.config.source import Source
from sweep.results.question import Instructions, Question
from sweep.results.subject import Subject, find_subject
from sweep.screen import count
from sweep.store.status import CODE, DATA
from sweep.study import InputError


def gather(names: Sequence[str], question: Question) -> Subject:
    """The runs that the command line names."""
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"`{twice[0]}` is given twice. Remove one.")
    subjects = [find_subject(name, question) for name in names]
    if len(subjects) == 1:
        return subjects[0]
    titles = [subject.title for subject in subjects]
    return _pooled(
        dict(zip(titles if len(set(titles)) == len(titles) else names, subjects, strict=True)),
        question,
    )


def _pooled(parts: Mapping[str, Subject], question: Question) -> Subject:
    title, subjects = " + ".join(parts), list(parts.values())
    leader = next((each for each in subjects if each.own.source.data.get("analysis")), subjects[0])
    studies = {subject.study for subject in subjects}
    study = studies.pop() if len(studies) == 1 else None
    file = {"name": title, "study": study, "analysis": leader.own.source.data.get("analysis")}
    rules = [subject.best_step.model_dump() for subject in subjects if subject.best_step]
    file["best_step"] = rules[0] if rules else None
    text = yaml12.dump({key: value for key, value in file.items() if value})
    source = Source(text, title, leader.own.source.folder)
    asked = question.asking(source)
    spec = asked.spec
    try:
        pool = pooled(_with_versions(parts), spec, asked.file.design or leader.design)
    except InputError as error:
        raise InputError(f"{title}: {error}") from None
    runs = pool.runs
    rows, starts = runs.index.tolist(), [0, *accumulate(len(each.runs) for each in subjects)]
    trials = {
        trial: (parts[name], trial.removeprefix(f"{name}/"))
        for name, trial in zip(runs["sweep"], runs["trial"], strict=True)
    }

    def place(row: int) -> str:
        part = bisect_right(starts, rows[row]) - 1
        return subjects[part].place(rows[row] - starts[part])

    def curves(spec: Spec) -> pd.DataFrame | None:
        found = []
        for part in subjects:
            if (points := part.curves(spec)) is not None and len(points):
                keys = {own: trial for trial, (owner, own) in trials.items() if owner is part}
                found.append(points.assign(trial=points["trial"].map(keys)).dropna(subset="trial"))
        return pd.concat(found, ignore_index=True) if found else None

    def files(trial: str) -> Path:
        part, own = trials[trial]
        return part.files(own)

    def record_analysis() -> None:
        for part in subjects:
            part.record_analysis()

    notes = [*_own_notes(parts, pool), *_absences(parts, spec)]
    if repeats := starts[-1] - len(runs):
        notes.append(f"Counted once: {count(repeats, 'run')} that more than one sweep has.")
    if not question.spec and any(_asks_otherwise(each, leader) for each in subjects):
        notes.append(f"The sweeps' `analysis` blocks differ. That of {leader.title} is used.")
    if stopped := [name for name, each in parts.items() if each.design.stop]:
        notes.append(f"{' and '.join(stopped)} had `stop`, for which no p-value here is adjusted.")
    if any(rule != rules[0] for rule in rules):
        notes.append(
            "The sweeps' `best_step` rules differ, so their best/… results do not mean the same. "
            "Give all one with --set best_step=…"
        )
    fixed = [name for each in subjects for name in each.own.source.data.get("fixed") or {}]
    return Subject(
        title=title,
        runs=runs.reset_index(drop=True),
        own=Instructions(source),
        place=place,
        design=pooled_design(pool, [each.design for each in subjects], fixed, spec),
        notes=notes,
        provenance=_provenance(parts),
        curves=curves,
        study=study,
        files=files,
        record_analysis=record_analysis,
        best_step=next((each.best_step for each in subjects if each.best_step), None),
    )


def _asks_otherwise(subject: Subject, leader: Subject) -> bool:
    return subject.own.spec not in (Spec(), leader.own.spec)


def _with_versions(parts: Mapping[str, Subject]) -> dict[str, pd.DataFrame]:
    """A sweep that ran with one version has no column for it, but another sweep's may differ."""
    tables = {name: part.runs for name, part in parts.items()}
    for column, fact in zip(VERSIONS, (CODE, DATA), strict=True):
        known = {name: p.provenance[fact] for name, p in parts.items() if fact in p.provenance}
        if len(set(known.values())) > 1:
            for name, version in known.items():
                if column not in tables[name]:
                    tables[name] = tables[name].assign(**{column: version})
    return tables


def _own_notes(parts: Mapping[str, Subject], pool: Pool) -> list[str]:
    """Each sweep's notes, after its name unless all have them."""
    notes = {
        name: dict.fromkeys([*part.notes, *pool.parts[name].origin.notes])
        for name, part in parts.items()
    }
    uses = Counter(note for each in notes.values() for note in each)
    named = (
        note if uses[note] == len(parts) else f"{name}: {note}"
        for name, each in notes.items()
        for note in each
    )
    return list(dict.fromkeys(named))


def _absences(parts: Mapping[str, Subject], spec: Spec) -> Iterator[str]:
    for column in dict.fromkeys(name for _, name in named_columns(spec)):
        lacking = [name for name, part in parts.items() if find_column(part.runs, column) is None]
        if column != "sweep" and 0 < len(lacking) < len(parts):
            problem = f"{' and '.join(lacking)} {'have' if lacking[1:] else 'has'} no `{column}`"
            if column == spec.compare:
                raise InputError(
                    f"analysis.compare: {problem}, so those runs are in no arm. Leave them out, "
                    "or compare the sweeps themselves: --set analysis.compare=sweep"
                )
            yield f"{problem}, so it is missing in those runs."


def _provenance(parts: Mapping[str, Subject]) -> dict[str, str]:
    described = {}
    for fact in dict.fromkeys(fact for part in parts.values() for fact in part.provenance):
        values = {name: part.provenance.get(fact, "unknown") for name, part in parts.items()}
        each = "; ".join(f"{name}: {value}" for name, value in values.items())
        described[fact] = each if len(set(values.values())) > 1 else next(iter(values.values()))
    return described
