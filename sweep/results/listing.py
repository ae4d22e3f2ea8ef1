"""`sweep trials`: a row for each trial of a stored sweep."""

from typing import Any

from sweep.results.ranking import file_of, goals_of, numeric_results
from sweep.results.standing import running
from sweep.results.stored import StoredSweep
from sweep.results.trial import StoredTrial
from sweep.screen import aligned, duration
from sweep.store.best_step import PREFIX, STEP
from sweep.values import as_text, brief, digest

_MOST_RESULTS = 4


def listing(stored: StoredSweep, sort: str | None) -> list[StoredTrial]:
    trials = [StoredTrial(stored, planned) for planned in stored.plan.trials]
    return [trials[row] for row in _order(stored, sort)] if sort else trials


def as_table(stored: StoredSweep, trials: list[StoredTrial], sort: str | None) -> str:
    params, results = [trial.params for trial in trials], [trial.results for trial in trials]
    asked = (sort or "").removeprefix("-")
    varied = [
        name
        for name in dict.fromkeys(name for each in params for name in each)
        if len({digest(each.get(name)) for each in params}) > 1
    ]
    shown = _main_results(stored, asked.removeprefix("results."))
    latest = {each.trial: str(each) for each in running(stored)}
    rows = [["trial", "name", "status", "time", *varied, *shown, *["latest"] * bool(latest)]]
    for trial, given, found in zip(trials, params, results, strict=True):
        time = "-" if trial.seconds is None else duration(trial.seconds)
        values = [*(_cell(given, name) for name in varied), *(_cell(found, name) for name in shown)]
        values += [latest.get(trial.key, "")] * bool(latest)
        rows.append([trial.key, trial.name, trial.status, time, *values])
    return aligned(rows)


def _cell(values: dict[str, Any], name: str) -> str:
    return brief(values[name]) if name in values else "-"


def _main_results(stored: StoredSweep, asked: str) -> list[str]:
    """Those that the sweep file names, or else the first few."""
    file, known = file_of(stored), numeric_results(stored)
    named = [each.metric for each in file.objective.each] if file.objective else []
    named += file.analysis.outcomes if file.analysis else []
    named += [PREFIX + file.best_step.metric, STEP] if file.best_step else []
    named = [short for name in named if (short := name.removeprefix("results.")) in known]
    return list(dict.fromkeys([*(named or known[:_MOST_RESULTS]), *({asked} & set(known))]))


def _order(stored: StoredSweep, sort: str) -> list[int]:
    """The best first if the column has a goal, or else the least. Gaps come last either way."""
    import pandas as pd  # which loads slowly

    from analysis.runs import find_column, require_column
    from sweep.store.table import run_table

    runs, name = run_table(stored.plan, stored.records), sort.removeprefix("-")
    labels = pd.Series([trial.label for trial in stored.plan.trials])
    headings = {"name": labels, "time": runs["run.seconds"]}
    runs = runs.assign(**{own: column for own, column in headings.items() if own not in runs})
    require_column(runs, name, "--sort")
    column = runs.iloc[:, find_column(runs, name) or 0].dropna()
    goal = goals_of(file_of(stored)).get(str(column.name).removeprefix("results."))
    keys = {
        row: (0, value) if isinstance(value, int | float) else (1, as_text(value))
        for row, value in zip(column.index, column.tolist(), strict=True)
    }
    rows = sorted(keys, key=keys.__getitem__, reverse=(goal == "maximize") != (name != sort))
    return rows + [row for row in runs.index if row not in keys]
