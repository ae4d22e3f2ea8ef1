"""What the `data` parameter names: `blm-agr`, `generated`, or the user's own files."""

import functools
import hashlib
import os
import sys
from pathlib import Path

from blm.checksums import checksum
from blm.matrices import Matrix
from blm.params import GENERATED, RELEASED, TaskParams
from blm.released import BLM_AGR
from sweep.study import InputError


def read_source(params: TaskParams) -> list[Matrix]:
    from blm.matrix_file import read_matrices, read_released

    if params.data == RELEASED:
        return read_released()
    if params.data == GENERATED:
        from blm.generation.generator import generate

        return generate(fill_mask=params.fill_mask)
    return [matrix for path in _paths(params) for matrix in read_matrices(path, _warn)]


def source_checksum(params: TaskParams) -> str:
    if params.data == RELEASED:
        return "".join(file.sha256 for file in BLM_AGR.files)
    if params.data == GENERATED:
        return _generated_checksum()
    return checksum(_paths(params))


@functools.cache
def _generated_checksum() -> str:
    from blm.generation.generator import generate

    return hashlib.sha256(repr(generate()).encode()).hexdigest()


def _paths(params: TaskParams) -> list[Path]:
    names = [params.data] if isinstance(params.data, str) else params.data
    # Unlike Path's methods, these raise nothing for `~nobody` or a name that is too long.
    paths = [os.path.expanduser(name) for name in names]  # noqa: PTH111
    for path in paths:
        if not os.path.isfile(path):  # noqa: PTH113
            raise InputError(
                f"data: there is no file {path!r}. Write {RELEASED}, {GENERATED}, or the paths of "
                "matrix files, starting from the sweep file's folder."
            )
    return list(map(Path, paths))


def _warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)
