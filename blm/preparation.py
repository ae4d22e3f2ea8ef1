"""The study's `prepare`: read, split, embed and audit, once for all trials."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from blm import prepared
from blm.audit.baselines import baselines
from blm.audit.overlap import overlap
from blm.embedding import embed
from blm.matrices import Matrix, distinct_sentences
from blm.notices import warn
from blm.params import TaskParams
from blm.sources import read_source
from blm.splits import make_parts


def prepare_tasks(
    all_params: Sequence[TaskParams],
    folder: Path,
    embed: Callable[[Sequence[str], str], NDArray[np.float32]] = embed,
) -> None:
    tasks = {params.task_key(): params for params in all_params}.values()
    readers = {(params.data, params.fill_mask): params for params in tasks}
    sources = {source: read_source(params) for source, params in readers.items()}
    # Everything that can be refused comes before the embedding, which takes minutes.
    splits = [(task, make_parts(sources[task.data, task.fill_mask], task)) for task in tasks]
    by_item = (parts for task, parts in splits if task.split == "item")
    if any(matrix.item_is_guessed for parts in by_item for part in parts for matrix in part):
        warn(
            "`split: item` has guessed the lexical items from shared sentences. The same words in "
            "another clause, or in a varied matrix, may thus be in both training and the test. "
            "Add a column Item."
        )
    for encoder in dict.fromkeys(params.encoder for params in tasks):
        own = [(params, parts) for params, parts in splits if params.encoder == encoder]
        sentences = distinct_sentences(m for _, parts in own for part in parts for m in part)
        table = embed(sentences, encoder)
        prepared.write_table(folder, encoder, table)
        rows = {sentence: row for row, sentence in enumerate(sentences)}
        for params, (train, validation, test) in own:
            audit = baselines(test, rows, table, train) | overlap(train, test)
            prepared.write_task(folder, params, _as_rows([train, validation, test], rows), audit)


def _as_rows(parts: list[list[Matrix]], rows: Mapping[str, int]) -> prepared.Task:
    matrices = [matrix for part in parts for matrix in part]
    most = max(len(matrix.answers) for matrix in matrices)
    answers, labels = [], []
    for matrix in matrices:
        lacking = most - len(matrix.answers)
        answers.append([rows[answer] for answer in matrix.answers] + [prepared.ABSENT] * lacking)
        labels.append([*matrix.labels] + [""] * lacking)
        labels[-1][matrix.correct] = ""
    return prepared.Task(
        context=np.array([[rows[sentence] for sentence in m.context] for m in matrices]),
        answers=np.array(answers),
        correct=np.array([matrix.correct for matrix in matrices]),
        labels=np.array(labels),
        clause=np.array([matrix.clause or "" for matrix in matrices]),
        part=np.repeat(range(len(parts)), list(map(len, parts))),
    )
