"""The finished trials of earlier plans that still lie in the space, and so can still win."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from analysis.validation import Complaint
from sweep.config.distributions import can_give, cases_of
from sweep.config.schema import SweepFile
from sweep.config.source import Source
from sweep.config.space import Space
from sweep.config.trials import values_in, with_cells
from sweep.driver.plan import CheckedSweep
from sweep.scheduler.winners import Confirmation
from sweep.screen import count
from sweep.store.folder import SweepFolder
from sweep.store.journal import read_state
from sweep.store.plan import Plan, PlannedTrial, stored_plans
from sweep.store.state import State
from sweep.study import InputError
from sweep.values import digest

_MARK = " (earlier)"


def search_trials(sweep: CheckedSweep, folder: SweepFolder, state: State) -> list[PlannedTrial]:
    """The planned and the earlier. One that ran a `start` on the same seed fills that slot."""
    trials = list(sweep.trials)
    earlier = {trial.key: trial for trial in _earlier_trials(sweep, folder, state)}
    if earlier and sweep.file.is_adaptive and sweep.file.start:
        space = Space(sweep.file)
        keys = {digest([trial.seed, trial.params]): key for key, trial in earlier.items()}
        for at, (slot, cell) in enumerate(with_cells(space, sweep.trials)):
            if slot.draw < len(sweep.file.start):
                with sweep.study.surroundings(), suppress(KeyError, Complaint, InputError):
                    params = sweep.study.resolve(space.params(cell, space.draw(slot.draw, cell)))
                    twin = earlier.pop(keys[digest([slot.seed, params])])
                    trials[at] = replace(slot, key=twin.key, params=twin.params)
    return [*trials, *earlier.values()]


def _earlier_trials(sweep: CheckedSweep, folder: SweepFolder, state: State) -> list[PlannedTrial]:
    file, found = sweep.file, []
    finished = {key for key, record in state.records.items() if record.status == "finished"}
    wanted = finished - {trial.key for trial in sweep.trials}
    if not (wanted and file.objective and file.random):
        return []
    fits = _fitting(sweep)
    with sweep.study.surroundings():
        for plan in stored_plans(folder):
            trials = [trial for trial in plan.in_stage("search") if trial.key in wanted]
            wanted -= {trial.key for trial in plan.trials}
            for trial in trials if trials and _runs_the_same(plan, file) else ():
                if fits(trial := trial.as_run(state[trial.key])):
                    label = trial.label.removesuffix(_MARK) + _MARK
                    stage = sweep.trials[0].stage
                    found.append(replace(trial, label=label, stage=stage, is_earlier=True))
            if not wanted:
                break
    return found


def _runs_the_same(plan: Plan, file: SweepFile) -> bool:
    """A sweep with another `seed` is a replication, and starts from nothing."""
    with suppress(InputError):
        then = Source(plan.sweep_file, plan.name, plan.start).parse(SweepFile)
        return all(
            getattr(then, n) == getattr(file, n) for n in ("target", "version", "config", "seed")
        )
    return False


def _fitting(sweep: CheckedSweep) -> Callable[[PlannedTrial], bool]:
    file, space = sweep.file, Space(sweep.file)
    cells = [(cell, values_in(cell, file.axes)) for cell in space.cells()]

    def fits(trial: PlannedTrial) -> bool:
        own = values_in(trial.params, file.axes)
        for cell in (cell for cell, values in cells if values == own or file.when):
            params = space.params(cell, {n: v for n, v in trial.params.items() if n in file.random})
            forms = {
                n: cases_of(form)[space.case(n, params)]
                for n, form in file.random.items()
                if space.applies(n, params)
            }
            with suppress(Complaint, InputError):
                is_within = space.allows(params) and all(
                    n in params and can_give(forms[n], params[n]) for n in forms
                )
                if is_within and digest(sweep.study.resolve(params)) == digest(trial.params):
                    return True
        return False

    return fits


def foreseen_edit(sweep: CheckedSweep) -> str:
    """For `sweep plan`, which does not know whether the code or the winners will be the same."""
    state = read_state(folder := SweepFolder.named(sweep.file.name))
    search = search_trials(sweep, folder, state)
    confirming = [trial for trial, _ in Confirmation(sweep.file, search, state).trials()]
    return what_an_edit_does([*search, *confirming], folder, state)


def what_an_edit_does(trials: list[PlannedTrial], folder: SweepFolder, state: State) -> str:
    """Empty if `trials` simply include all the finished ones of the stored plan."""
    last, planned = next(stored_plans(folder), None), {trial.key: trial for trial in trials}
    before = [t for t in last.trials if state[t.key].status == "finished"] if last else []
    kept = [trial for trial in before if trial.key in planned]
    moved = sum(planned[trial.key].is_earlier and not trial.is_earlier for trial in kept)
    if len(kept) == len(before) and not moved:
        return ""
    text = f"This plan keeps {count(len(kept), 'finished trial')} of the last one, and drops "
    text += f"{len(before) - len(kept):,}."
    text += f" Outside its draws, {moved:,} can still win." * bool(moved)
    gone = " Nothing is deleted: running the earlier file or overrides brings it all back."
    return text + gone * (len(kept) < len(before))
