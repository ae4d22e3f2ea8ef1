"""The columns of a file of matrices."""

import re
from itertools import pairwise

from analysis import read_header
from blm.matrices import RELEASED_LENGTH
from sweep.study import InputError

ANSWER_PARTS = ("Answer", "Answer_value", "Answer_label")
DESCRIPTIONS = ("Clause", "Item", "Substitution", "Sequence")
"""The optional columns. Each fills the field of `Matrix` that has its name."""

_CONTEXT_COLUMN = re.compile(r"sent_\d+")
_ANSWER_COLUMN = re.compile(r"answer(?:_value|_label)?_(\d{1,3})")


def released_columns(sentences: int, answers: int) -> list[str]:
    return [f"Sent_{at + 1}" for at in range(sentences)] + [
        f"{part}_{at + 1}" for part in ANSWER_PARTS for at in range(answers)
    ]


def find_columns(content: bytes, source: str) -> tuple[int, list[str], list[str]]:
    """The file's length of context, its names for the `released_columns` and its `DESCRIPTIONS`."""
    line, header = read_header(content, source, ["Sent_1", "Answer_1"])
    where, names = f"{source}, line {line}", set(header)
    if all(map(str.isdecimal, header)) and len(header) >= len(released_columns(RELEASED_LENGTH, 2)):
        return RELEASED_LENGTH, _numbered(header, where), []
    if first := min(names & {"sent_0", "answer_0"}, default=None):
        raise InputError(f"{where}: the header has `{first.title()}`. Number its columns from 1.")
    numbers = [int(match[1]) for name in names if (match := _ANSWER_COLUMN.fullmatch(name))]
    sentences = max(1, sum(bool(_CONTEXT_COLUMN.fullmatch(name)) for name in names))
    columns = released_columns(sentences, max([2, *numbers]))
    # The reader's own hint for a missing `Sent_3` would be `Sent_7`.
    if missing := [column for column in columns if column.lower() not in names]:
        raise InputError(
            f"{where}: the header has no column `{missing[0]}`. A file of matrices needs Sent_N "
            "for each sentence of the context, and Answer_N, Answer_value_N and Answer_label_N for "
            "each answer, all numbered from 1."
        )
    return sentences, columns, [name for name in DESCRIPTIONS if name.lower() in names]


def _numbered(header: list[str], where: str) -> list[str]:
    """An early release numbers its columns. Any that are left over come first, and are IDs."""
    ordered = sorted(header, key=int)
    for earlier, later in pairwise(map(int, ordered)):
        if later > earlier + 1:
            raise InputError(f"{where}: the header has no column `{earlier + 1}`. Put it back.")
    return ordered[(len(header) - RELEASED_LENGTH) % len(ANSWER_PARTS) :]
