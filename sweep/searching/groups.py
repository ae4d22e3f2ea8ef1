"""Which trials compete with each other, in a search, for pruning and for `sweep best`."""

from sweep.planning.blocks import Params
from sweep.planning.schema import SweepFile
from sweep.values import as_text


def group_of(file: SweepFile, params: Params) -> str:
    """A name such as `arch=OC`, which is empty if all trials compete.

    Arms never compete. Nor do grid cells, unless the grid is all that is searched.
    """
    axes = [name for name, axis in file.grid.items() if len(axis) > 1] if file.random else []
    names = dict.fromkeys([*([file.compared] if file.compared else []), *axes])
    return " ".join(f"{name}={as_text(params[name])}" for name in names if name in params)
