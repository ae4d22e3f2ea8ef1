"""A plan, for `sweep plan` to print."""

from sweep.planning.blocks import Params
from sweep.planning.checked import CheckedSweep
from sweep.planning.schema import SweepFile
from sweep.store.plan import PlannedTrial
from sweep.values import brief, strict_json


def plan_as_json(trials: list[PlannedTrial]) -> str:
    return strict_json(
        [{"trial": t.key, "draw": t.draw, "seed": t.seed, "params": t.params} for t in trials]
    )


def plan_as_text(sweep: CheckedSweep) -> str:
    """What all trials share, then a row for each with what varies."""
    file, trials = sweep.file, sweep.trials
    axes = [name for name, axis in file.grid.items() if len(axis) > 1]
    varying = list(dict.fromkeys([*axes, *file.random, *file.when]))
    shared = {name: value for name, value in trials[0].params.items() if name not in varying}
    lines = [
        f"{title}: {', '.join(f'{name}={brief(value)}' for name, value in values.items())}"
        for title, values in (("fixed", shared), ("defaults", sweep.defaults))
        if values
    ]
    rows = [["trial", "draw", "seed", *varying]]
    for trial in trials:
        values = [_shown(file, trial.params, name) for name in varying]
        rows.append([trial.key, str(trial.draw), str(trial.seed), *values])
    # Padded by hand, since a Rich table of 10,000 rows takes most of a minute.
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(lines)


def _shown(file: SweepFile, params: Params, name: str) -> str:
    if name in params:
        return brief(params[name])
    return "?" if file.is_adaptive and _may_apply(file, params, name) else "-"


def _may_apply(file: SweepFile, params: Params, name: str) -> bool:
    return all(
        test.admits(params[other]) if other in params else _may_apply(file, params, other)
        for other, test in file.when.get(name, {}).items()
    )
