"""Reading and writing matrices in the released format."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from analysis import read_file, read_rows, read_truth, write_rows
from blm.items import with_guessed_items
from blm.matrices import Matrix
from blm.matrix_header import ANSWER_PARTS, DESCRIPTIONS, find_columns, released_columns
from blm.released import BLM_AGR, described
from blm.spelling import tidy
from blm.warnings import warn
from sweep.study import InputError

_NUMBERED = (
    " A header of numbers stands for a context of seven sentences. For another length, name the "
    "columns Sent_1, Answer_1 and so on."
)


def read_matrices(path: str | Path) -> list[Matrix]:
    return _parse(read_file(path), str(path))


def read_released() -> list[Matrix]:
    """The 2,304 matrices of BLM-AgrF type I, from SWEEP_DATA, with their checksums checked."""
    return [matrix for file in BLM_AGR.files for matrix in _parse(file.read(), str(file.path))]


def require_one_length(files: Mapping[str, Sequence[Matrix]]) -> None:
    """Refuse files that cannot share a header or a model."""
    names = {len(matrices[0].context): name for name, matrices in files.items()}
    if len(names) > 1:
        found = " and ".join(f"{length} in {name}" for length, name in names.items())
        raise InputError(
            f"The contexts have different numbers of sentences: {found}. A model or a file holds "
            "contexts of one length, so use these separately."
        )


def write_matrices(matrices: Sequence[Matrix], path: str | Path) -> None:
    """The released columns in their order, then the optional ones that have values."""
    width = max(len(matrix.answers) for matrix in matrices)
    known = [name for name in DESCRIPTIONS if any(getattr(m, name.lower()) for m in matrices)]
    rows: list[list[object]] = [["ID", *released_columns(len(matrices[0].context), width), *known]]
    for row, matrix in enumerate(matrices):
        values = [at == matrix.correct for at in range(len(matrix.answers))]
        gap = [""] * (width - len(values))
        answers = [*matrix.answers, *gap, *values, *gap, *matrix.labels, *gap]
        rows.append([row, *matrix.context, *answers, *(getattr(matrix, n.lower()) for n in known)])
    write_rows(path, rows)


def _parse(content: bytes, source: str) -> list[Matrix]:
    length, headings, known = find_columns(content, source)
    is_numbered = headings[0].isdecimal()
    # Sentences recur, so each is tidied and stored once.
    shared = cache(tidy)
    matrices: dict[int, Matrix] = {}
    for line, cells in read_rows(content, source, headings + known):
        texts = [*map(shared, cells)]
        about = {
            n.lower(): text or None for n, text in zip(known, texts[len(headings) :], strict=True)
        }
        try:
            matrix = matrices[line] = _matrix(texts[:length], texts[length : len(headings)], about)
            # With a shorter context, the values would slide into the place of the answers.
            if is_numbered and read_truth(matrix.answers[-1]) is not None:
                raise ValueError(f"an answer is {matrix.answers[-1]!r}.")
        except ValueError as error:
            raise InputError(f"{source}, line {line}: {error}{_NUMBERED * is_numbered}") from None
    if not matrices:
        raise InputError(f"{source}: it has a header and no rows. Add one matrix per row.")
    _warn_of_ties(matrices, source)
    _warn_of_spellings(matrices, source)
    found = list(matrices.values())
    if all(matrix.context[-1] == matrix.answer for matrix in found):
        warn(
            f"{source}: {headings[length - 1]} is the correct answer in every row. It counts as "
            "context, and so gives the answer away. Delete that column."
        )
    return found if any(m.item for m in found) else described(found) or with_guessed_items(found)


def _matrix(context: list[str], rest: list[str], about: dict[str, str | None]) -> Matrix:
    width = len(rest) // len(ANSWER_PARTS)
    if context[0].isdecimal() and not [*context, *rest][1].isdecimal():
        raise ValueError(f"Sent_1 is {context[0]!r}, so a column seems to be missing. Put it back.")
    if "" in context:
        raise ValueError(
            f"Sent_{context.index('') + 1} is empty, and every context of this file needs "
            f"{len(context)} sentences. Complete this row, or move it to a file of its own length."
        )
    answers = [rest[at::width] for at in range(width)]
    while len(answers) > 2 and not any(answers[-1]):
        answers.pop()
    for number, (text, value, label) in enumerate(answers, 1):
        if not (text and label):
            part = "Answer_label" if text else "Answer"
            raise ValueError(f"{part}_{number} is empty. Complete or delete this row.")
        if read_truth(value) is None:
            raise ValueError(f"Answer_value_{number} is {value!r} in this row. Use True or False.")
    texts, values, labels = zip(*answers, strict=True)
    correct = [at for at, value in enumerate(values) if read_truth(value)]
    if len(correct) != 1:
        found = f"{len(correct)} correct answers" if correct else "no correct answer"
        raise ValueError(f"this row has {found}. Set exactly one Answer_value to True.")
    return Matrix(tuple(context), texts, labels, correct[0], **about, item_is_guessed=False)


def _warn_of_ties(by_line: dict[int, Matrix], source: str) -> None:
    if lines := [line for line, matrix in by_line.items() if matrix.ambiguous]:
        more = f", and in {len(lines) - 1:,} more" if len(lines) > 1 else ""
        warn(
            f"{source}, line {lines[0]}: a wrong answer has the same text as the correct one in "
            f"this row{more}. Such answers tie, so no solver can reach 100%."
        )


def _warn_of_spellings(by_line: dict[int, Matrix], source: str) -> None:
    """Results are reported by label and by clause, so a retyped name would split one in two."""
    first_lines: dict[tuple[str, str], int] = {}
    for line, matrix in by_line.items():
        wrong = [("label", label) for at, label in enumerate(matrix.labels) if at != matrix.correct]
        for key in (*wrong, ("clause", matrix.clause or ""), ("item", matrix.item or "")):
            first_lines.setdefault(key, line)
    first_names: dict[tuple[str, str], str] = {}
    for (kind, name), line in first_lines.items():
        plain = unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
        if (other := first_names.setdefault((kind, plain), name)) != name:
            warn(
                f"{source}, line {line}: the {kind} `{name}` and `{other}` on line "
                f"{first_lines[kind, other]} count as two. If they are one, spell them alike."
            )
            return
