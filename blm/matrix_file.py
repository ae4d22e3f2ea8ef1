"""Reading and writing matrices in the released format."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

from analysis import read_rows
from analysis.atomic import write_atomically
from analysis.delimited import find_layout, fold
from analysis.text import decode
from blm.items import with_guessed_items
from blm.matrices import CONTEXT_LENGTH, Matrix
from blm.released import BLM_AGR, described
from blm.spelling import tidy
from sweep.study import InputError

_MAX_BYTES = 500 * 10**6
_ANSWER_PARTS = ("Answer", "Answer_value", "Answer_label")
_ANSWER_COLUMN = re.compile(r"answer(?:_value|_label)?_(\d{1,3})")
_DESCRIPTIONS = ("Clause", "Item", "Substitution", "Sequence")
# Spreadsheets translate True and False when they save a file.
_TRUE = {"true", "t", "yes", "y", "1", "1.0", "1,0", "vrai", "wahr", "vero", "verdadero"}
_FALSE = {"false", "f", "no", "n", "0", "0.0", "0,0", "faux", "falsch", "falso"}


def read_matrices(path: str | Path, warn: Callable[[str], object] = warnings.warn) -> list[Matrix]:
    """The matrices in a file. `warn` hears of wrong answers that equal the correct one."""
    path = Path(path)
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path}: a file of matrices can be at most 500 MB. Split it.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    return _parse(content, str(path), warn)


def read_released() -> list[Matrix]:
    """The 2,304 matrices of BLM-AgrF type I, from SWEEP_DATA, with their checksums checked."""
    return [m for file in BLM_AGR.files for m in _parse(file.read(), str(file.path), warnings.warn)]


def write_matrices(matrices: Sequence[Matrix], path: str | Path) -> None:
    """The released columns in their order, then those of `_DESCRIPTIONS` that have values."""
    width = max(len(matrix.answers) for matrix in matrices)
    known = [name for name in _DESCRIPTIONS if any(getattr(m, name.lower()) for m in matrices)]
    text = io.StringIO()
    separator = "\t" if Path(path).suffix.lower() == ".tsv" else ","
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(["ID", *_columns(width), *known])
    for row, matrix in enumerate(matrices):
        values = [at == matrix.correct for at in range(len(matrix.answers))]
        gap = [""] * (width - len(values))
        answers = [*matrix.answers, *gap, *values, *gap, *matrix.labels, *gap]
        writer.writerow(
            [row, *matrix.context, *answers, *(getattr(matrix, n.lower()) for n in known)]
        )
    write_atomically(Path(path), text.getvalue().encode())


def _columns(answers: int) -> list[str]:
    return [f"Sent_{at + 1}" for at in range(CONTEXT_LENGTH)] + [
        f"{part}_{at + 1}" for part in _ANSWER_PARTS for at in range(answers)
    ]


def _parse(content: bytes, source: str, warn: Callable[[str], object]) -> list[Matrix]:
    headings, known = _headings(content, source)
    # Sentences recur, so each is tidied and stored once.
    shared = cache(tidy)
    matrices: dict[int, Matrix] = {}
    for line, cells in read_rows(content, source, headings + known):
        texts = [*map(shared, cells)]
        about = {
            n.lower(): text or None for n, text in zip(known, texts[len(headings) :], strict=True)
        }
        try:
            matrices[line] = _matrix(texts[: len(headings)], about)
        except ValueError as error:
            raise InputError(f"{source}, line {line}: {error}") from None
    if not matrices:
        raise InputError(f"{source}: it has a header and no rows. Add one matrix per row.")
    if lines := [line for line, matrix in matrices.items() if matrix.ambiguous]:
        more = f", and in {len(lines) - 1:,} more" if len(lines) > 1 else ""
        warn(
            f"{source}, line {lines[0]}: a wrong answer has the same text as the correct one in "
            f"this row{more}. Such answers tie, so no solver can reach 100%."
        )
    found = list(matrices.values())
    return found if "Item" in known else described(found) or with_guessed_items(found)


def _headings(content: bytes, source: str) -> tuple[list[str], list[str]]:
    """The file's names for the columns of `_columns`, and those of `_DESCRIPTIONS` that it has."""
    layout = find_layout(decode(content, source), source, ["Sent_1", "Answer_1"])
    header = [name for name in layout.header if name]
    where = f"{source}, line {layout.header_line}"
    if all(map(str.isdecimal, header)) and len(header) >= len(_columns(2)):
        return _numbered(header, where), []
    names = {fold(name) for name in header}
    if f"sent_{CONTEXT_LENGTH + 1}" in names:
        raise InputError(
            f"{where}: the header has `Sent_8`, but a context has {CONTEXT_LENGTH} sentences. "
            "The eighth belongs among the answers."
        )
    if first := min(names & {"sent_0", "answer_0"}, default=None):
        raise InputError(f"{where}: the header has `{first.title()}`. Number its columns from 1.")
    numbers = [int(match[1]) for name in names if (match := _ANSWER_COLUMN.fullmatch(name))]
    columns = _columns(max([2, *numbers]))
    # The reader's own hint for a missing `Sent_3` would be `Sent_7`.
    if missing := [column for column in columns if fold(column) not in names]:
        raise InputError(
            f"{where}: the header has no column `{missing[0]}`. A file of matrices needs Sent_1 "
            "to Sent_7, and Answer_N, Answer_value_N and Answer_label_N for each answer from 1."
        )
    return columns, [name for name in _DESCRIPTIONS if fold(name) in names]


def _numbered(header: list[str], where: str) -> list[str]:
    """An early release numbers its columns. Any that are left over come first, and are IDs."""
    ordered = sorted(header, key=int)
    for earlier, later in pairwise(map(int, ordered)):
        if later > earlier + 1:
            raise InputError(f"{where}: the header has no column `{earlier + 1}`. Put it back.")
    return ordered[(len(header) - CONTEXT_LENGTH) % len(_ANSWER_PARTS) :]


def _matrix(cells: list[str], about: dict[str, str | None]) -> Matrix:
    context, rest = cells[:CONTEXT_LENGTH], cells[CONTEXT_LENGTH:]
    width = len(rest) // len(_ANSWER_PARTS)
    if context[0].isdecimal() and not context[1].isdecimal():
        raise ValueError(f"Sent_1 is {context[0]!r}, so a column seems to be missing. Put it back.")
    if "" in context:
        raise ValueError(f"Sent_{context.index('') + 1} is empty. Complete or delete this row.")
    answers = [rest[at::width] for at in range(width)]
    while len(answers) > 2 and not any(answers[-1]):
        answers.pop()
    for number, (text, value, label) in enumerate(answers, 1):
        if not (text and label):
            part = "Answer_label" if text else "Answer"
            raise ValueError(f"{part}_{number} is empty. Complete or delete this row.")
        if value.lower() not in _TRUE and value.lower() not in _FALSE:
            raise ValueError(f"Answer_value_{number} is {value!r} in this row. Use True or False.")
    texts, values, labels = zip(*answers, strict=True)
    correct = [at for at, value in enumerate(values) if value.lower() in _TRUE]
    if len(correct) != 1:
        found = f"{len(correct)} correct answers" if correct else "no correct answer"
        raise ValueError(f"this row has {found}. Set exactly one Answer_value to True.")
    return Matrix(tuple(context), texts, labels, correct[0], **about, item_is_guessed=False)
