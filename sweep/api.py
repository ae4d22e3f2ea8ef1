"""Running a sweep and reading a stored one, from Python."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sweep.imports import product_imports
from sweep.study import InputError

if TYPE_CHECKING:
    import pandas as pd

    from analysis import Analysis
    from sweep.results.trial import StoredTrial


@contextmanager
def _called() -> Iterator[None]:
    """What a user can cause is raised anew, without the frames that led to it."""
    warnings.filterwarnings("ignore", "IProgress not found")  # for Optuna's unused bar
    try:
        with product_imports():
            yield
    except InputError as error:
        raise InputError(str(error)) from None
    except KeyboardInterrupt:
        raise KeyboardInterrupt from None


def run(
    sweep: str | Path | Mapping[str, Any],
    overrides: Mapping[str, Any] | None = None,
    *,
    address: str | None = None,
    local: bool = False,
    keep_finished: bool = False,
) -> "pd.DataFrame":
    """Do what `sweep run` does, and return the run table.

    `sweep` is a file, a bundled sweep's name, or a file's keys as a dict, whose `study` may be a
    function. `overrides` is like `--set`, as in `{"samples": 8, "fixed.max_epochs": 5}`. Bad input
    raises `InputError`. A failed trial raises nothing: its row has the status `failed`.
    """
    with _called():
        from sweep.config.source import Source
        from sweep.driver.run import run_sweep

        source = Source.given(sweep) if isinstance(sweep, Mapping) else Source.find(sweep)
        source.override(overrides or {})
        status = run_sweep(source, address, is_local=local, keeps_finished=keep_finished)
    return runs(status.name)


def runs(name: str) -> "pd.DataFrame":
    """The run table of a stored sweep: a row for each trial of its latest plan."""
    with _called():
        from sweep.results.stored import find_sweep
        from sweep.store.table import run_table

        stored = find_sweep(name)
        return run_table(stored.plan, stored.records)


def best(name: str) -> "pd.DataFrame":
    """What `sweep best --json` gives: a row for the winner of each arm and task, the best first."""
    with _called():
        import pandas as pd

        from sweep.results.ranking import best_of_each_group, chosen_objective
        from sweep.results.stored import find_sweep

        stored = find_sweep(name).masked()
        found = best_of_each_group(stored, chosen_objective(stored, None, None))
        return pd.DataFrame([each.as_json() for each in found])


def analyze(name: str | Path, overrides: Mapping[str, Any] | None = None) -> "Analysis":
    """The answer of `sweep analyze` for a stored sweep, a table or an experiment, without files.

    `overrides` is like `--set`, as in `{"analysis.compare": "arch"}`.
    """
    with _called():
        from sweep.results.pooling import gather
        from sweep.results.question import Question
        from sweep.results.report import told_answer

        question = Question(None, dict(overrides or {}))
        subject = gather([str(name)], question)
        found = told_answer(subject, question)
        subject.record_analysis()
        return found.result


def curves(name: str) -> "pd.DataFrame":
    """The points that a stored sweep's trials logged, as `trial`, `name`, `step` and `value`."""
    with _called():
        from sweep.results.stored import find_sweep
        from sweep.store.table import curve_table

        stored = find_sweep(name)
        return curve_table((each.key, stored.curves(each.key)) for each in stored.plan.trials)


def trial(name: str, trial: str) -> "StoredTrial":
    """A stored trial, with `params`, `results`, `dir` and `restore()`.

    `trial` is its key, a unique start of that, or its run's name.
    """
    with _called():
        from sweep.results.stored import find_sweep
        from sweep.results.trial import StoredTrial
        from sweep.store.plan import find_trial

        stored = find_sweep(name)
        return StoredTrial(stored, find_trial(stored.plan.trials, str(trial)))
