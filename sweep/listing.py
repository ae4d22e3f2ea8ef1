"""A plan, for `sweep plan` to print."""

from sweep.planning.checked import CheckedSweep
from sweep.store.plan import PlannedTrial
from sweep.values import brief, strict_json


def plan_as_json(trials: list[PlannedTrial]) -> str:
    return strict_json(
        [{"trial": t.key, "draw": t.draw, "seed": t.seed, "params": t.params} for t in trials]
    )


def plan_as_text(sweep: CheckedSweep, trials: list[PlannedTrial]) -> str:
    """What all trials share, then a row for each with what varies."""
    file = sweep.file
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
        is_open = file.is_adaptive and not trial.params.keys() & file.random.keys()
        values = [
            brief(trial.params[name]) if name in trial.params else "?" if is_open else "-"
            for name in varying
        ]
        rows.append([trial.key, str(trial.draw), str(trial.seed), *values])
    # Padded by hand, since a Rich table of 10,000 rows takes most of a minute.
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(lines)
