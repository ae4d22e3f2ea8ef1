"""What a sweep file must settle before it runs. A stored one is read without these checks."""

from collections import defaultdict

from analysis.goals import guess_goal
from analysis.validation import Complaint, unknown
from sweep.config.schema import SweepFile
from sweep.config.space import Space
from sweep.config.trials import values_in
from sweep.values import as_text


def check_answerable(file: SweepFile) -> None:
    _check_roles(file)
    _check_scale(file)
    if file.confirm and (name := _without_role(file)):
        raise Complaint(
            (file.sections_of(name)[0], name),
            f"`confirm` must know what `{name}` is for. Add it to one of these lines:\n"
            f"  tune: [{name}]  # choose its best value\n"
            f"  average_over: [{name}]  # score each setting by its mean over all values\n"
            f"  analysis: {{by: [{name}]}}  # have a winner for each value",
        )
    if file.stop and not (_has_goal(file, name := file.stop.outcome) or guess_goal(name)):
        fix = f"Under `analysis`, write `outcomes: {{{name}: {{goal: minimize}}}}`, or maximize."
        raise Complaint(("stop", "outcome"), f"which way is `{name}` better? {fix}")


def _check_roles(file: SweepFile) -> None:
    taken = dict.fromkeys(file.by, "analysis.by") | {file.compared: "analysis.compare"}
    for key, names in (("tune", file.tune), ("average_over", file.average_over)):
        for name in names:
            if name in taken:
                problem = f"`{name}` is also under `{taken[name]}`. A parameter has one role."
            elif not file.sections_of(name):
                problem = unknown("parameter", name, [*file.axes, *file.random])
            elif key == "average_over" and name in file.random:
                problem = f"every setting must run with every `{name}`. Move it to `grid`."
            else:
                taken[name] = key
                continue
            raise Complaint((key,), problem)


def _check_scale(file: SweepFile) -> None:
    if file.analysis and file.analysis.scale and len(file.by) == 1:
        for task in file.values_of(file.by[0]):
            try:
                file.analysis.scale_of(as_text(task))
            except ValueError as error:
                raise Complaint(("analysis", "scale"), str(error)) from None


def _without_role(file: SweepFile) -> str | None:
    """One that follows from the arm and the task, as one under `cells` may, needs none."""
    values = defaultdict(set)
    for cell in Space(file).cells():
        group = values_in(cell, file.arm_and_tasks)
        for name in file.roles.unclear:
            values[name, group].add(values_in(cell, [name]))
    return next((name for (name, _), each in values.items() if len(each) > 1), None)


def _has_goal(file: SweepFile, name: str) -> bool:
    outcome = file.analysis and file.analysis.outcomes.get(name)
    return bool((outcome and outcome.goal) or (file.objective and file.objective.metric == name))
