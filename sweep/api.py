"""Running a sweep and reading a stored one, from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sweep.imports import product_imports

if TYPE_CHECKING:
    import pandas as pd

    from sweep.results.trial import StoredTrial


def run(
    sweep: str | Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    address: str | None = None,
    local: bool = False,
    keep_finished: bool = False,
) -> "pd.DataFrame":
    """Do what `sweep run` does, and return the run table.

    `sweep` is a file or a bundled sweep's name, and `overrides` is like `--set`, as in
    `{"samples": 8, "fixed.max_epochs": 5}`. Bad input raises `InputError`. A failed trial raises
    nothing: its row has the status `failed`.
    """
    with product_imports():
        from sweep.config.source import Source
        from sweep.driver.run import run_sweep

        source = Source.find(sweep).override(overrides or {})
        status = run_sweep(source, address, is_local=local, keeps_finished=keep_finished)
    return runs(status.name)


def runs(name: str) -> "pd.DataFrame":
    """The run table of a stored sweep: a row for each trial of its latest plan."""
    with product_imports():
        from sweep.results.stored import find_sweep
        from sweep.store.table import run_table

        stored = find_sweep(name)
        return run_table(stored.plan, stored.records)


def curves(name: str) -> "pd.DataFrame":
    """The points that a stored sweep's trials logged, as `trial`, `name`, `step` and `value`."""
    with product_imports():
        from sweep.results.stored import find_sweep
        from sweep.store.table import curve_table

        stored = find_sweep(name)
        return curve_table((each.key, stored.curves(each.key)) for each in stored.plan.trials)


def trial(name: str, trial: str) -> "StoredTrial":
    """A stored trial, with `params`, `results`, `dir` and `restore()`.

    `trial` is its key, a unique start of that, or its run's name.
    """
    with product_imports():
        from sweep.results.stored import find_sweep
        from sweep.results.trial import StoredTrial
        from sweep.store.plan import find_trial

        stored = find_sweep(name)
        return StoredTrial(stored, find_trial(stored.plan.trials, str(trial)))
