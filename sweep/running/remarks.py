"""What `sweep run` says before its first trial and after its last."""

import shlex

from analysis.spec import Objective
from sweep import screen
from sweep.planning.cautions import cautions
from sweep.planning.checked import CheckedSweep
from sweep.running.drift import drift, left_out
from sweep.running.inputs import Inputs
from sweep.running.lookout import NO_RESULTS
from sweep.running.queue import TrialQueue
from sweep.searching.ranking import best_of_each_group
from sweep.store.ledger import Ledger
from sweep.store.status import SweepStatus
from sweep.stored import StoredSweep
from sweep.study import InputError


def introduce(sweep: CheckedSweep, inputs: Inputs, ledger: Ledger, queue: TrialQueue) -> None:
    total, left = len(sweep.trials), len(queue.unsettled)
    screen.say(f"{sweep.file.name}: {screen.count(total, 'trial')}, {left or 'none'} to run.")
    for note in inputs.notes:
        screen.say(f"Note: {note}", "yellow")
    for warning in (*cautions(sweep), *drift(sweep, inputs, ledger)):
        screen.warn(warning)
    if gone := left_out(sweep, ledger):
        screen.say(
            f"This plan leaves out {screen.count(gone, 'finished trial')} of the last one. "
            "Nothing is deleted: running the earlier file or overrides brings it all back."
        )


def conclude(status: SweepStatus, queue: TrialQueue) -> None:
    if status.failures:
        screen.say(f"\n{status.explain_failures()}\n")
    if queue.unsettled:
        screen.say(
            f"Stopped early: the first {len(queue.first)} trials all failed in the same way. "
            "Run the sweep again to go on, starting with the other trials.",
            "red",
        )
    screen.say(status.headline)


def remark_on_results(sweep: CheckedSweep, stored: StoredSweep) -> None:
    """For a sweep in which some trial has finished."""
    if sweep.file.objective:
        _name_the_best(stored, sweep.file.objective)
    if sweep.file.command and not any(stored.history[t.key].results for t in sweep.trials):
        screen.warn(NO_RESULTS)


def _name_the_best(stored: StoredSweep, objective: Objective) -> None:
    try:
        best = best_of_each_group(stored, objective)[0]
    except InputError as error:
        screen.warn(f"{error} Check `objective.metric`.")
        return
    whose = "trial's" if len(best.trials) == 1 else "setting's mean"
    command = f"sweep best {shlex.quote(stored.plan.name)}"
    screen.say(f"The best {whose} {best.metric} is {best.value:.6g}. For parameters: {command}")
