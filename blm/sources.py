"""What the `data` parameter names: `blm-agr`, `generated` and the user's own files."""

import functools
import hashlib
import json
import os
from pathlib import Path

from blm.matrices import Matrix
from blm.params import GENERATED, RELEASED, TaskParams
from blm.released import BLM_AGR
from sweep.study import InputError, checksum


def read_source(params: TaskParams) -> list[Matrix]:
    from blm.matrix_file import require_one_length

    files = {name: _read(name, params.fill_mask) for name in _names(params)}
    require_one_length(files)
    return [matrix for name in _names(params) for matrix in files[name]]


def source_checksum(params: TaskParams) -> str:
    return " ".join(_checksum(name, augmented=bool(params.fill_mask)) for name in _names(params))


def _names(params: TaskParams) -> tuple[str, ...]:
    return (params.data,) if isinstance(params.data, str) else params.data


def _read(name: str, fill_mask: str | None) -> list[Matrix]:
    from blm.generation.generator import generate
    from blm.matrix_file import read_matrices, read_released

    if name == RELEASED:
        return read_released()
    return generate(fill_mask=fill_mask) if name == GENERATED else read_matrices(_path(name))


def _checksum(name: str, augmented: bool) -> str:
    if name == RELEASED:
        return "".join(file.sha256 for file in BLM_AGR.files)
    if name == GENERATED:
        return _generated_checksum(augmented)
    return checksum(_path(name))


@functools.cache
def _generated_checksum(augmented: bool) -> str:
    """Of the content alone, so that a comment in the lexicon or a new field reruns no trial."""
    from blm.generation.generator import generate
    from blm.generation.lexicon import load_lexicon

    lexicon = load_lexicon("french")
    content: list[object] = [(m.context, m.answers, m.labels) for m in generate(lexicon)]
    if augmented:
        masks = [clause.mask for clause in lexicon.clauses.values()]
        content += [lexicon.nouns, masks, sorted(lexicon.elision.unless)]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _path(name: str) -> Path:
    # Unlike Path's methods, these raise nothing for `~nobody` or a name that is too long.
    path = os.path.expanduser(name)  # noqa: PTH111
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(
            f"data: there is no file {path!r}. Write {RELEASED}, {GENERATED}, or the paths of "
            "matrix files, starting from the sweep file's folder."
        )
    return Path(path)
