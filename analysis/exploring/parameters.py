"""The parameters that vary among the kept runs."""

from analysis.comparing.inputs import Inputs
from analysis.runs.columns import Column, read_column
from analysis.runs.names import find_column

_MOST_WORDS = 30


def varying_parameters(inputs: Inputs, *, with_factor: bool) -> list[Column]:
    """Without those that only name a run, such as the path of its folder."""
    runs, spec, kept = inputs.runs, inputs.spec, inputs.kept.kept
    taken = {find_column(runs, name) for name in filter(None, [spec.compare, *spec.outcomes])}
    names = [name for name in inputs.design.parameters if find_column(runs, name) not in taken]
    columns = [inputs.factor] * with_factor + [read_column(runs, name) for name in names]
    return [
        column
        for column in columns
        if len(set(column.labels[kept])) > 1
        and len(set(column.labels[kept & column.words])) <= min(_MOST_WORDS, max(kept.sum() - 1, 4))
    ]
