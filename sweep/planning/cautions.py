"""What a sweep file allows, but is probably not meant to do."""

from collections.abc import Iterator

from sweep.planning.checked import CheckedSweep
from sweep.planning.objective import STARTUP
from sweep.programs.arguments import placeholders
from sweep.screen import count
from sweep.values import digest


def cautions(sweep: CheckedSweep) -> Iterator[str]:
    file = sweep.file
    if file.is_adaptive:
        if file.samples <= STARTUP:
            yield f"tpe adapts only after {STARTUP} random draws. Raise `samples` beyond that."
    elif file.command and (repeats := _repeats(sweep)):
        if file.sections_of("seed"):
            fix = "Remove the parameter `seed`, and pass `{seed}` in `command`."
        elif "seed" not in placeholders(file.command):
            fix = "Pass each its own seed in `command`, as in --seed={seed}."
        else:
            return
        yield (
            f"the program gets another trial's parameters again in {count(repeats, 'trial')}, with "
            "no new seed. If it seeds itself, those are copies, which the analysis would count as "
            f"evidence. {fix}"
        )


def _repeats(sweep: CheckedSweep) -> int:
    return len(sweep.trials) - len({digest(trial.params) for trial in sweep.trials})
