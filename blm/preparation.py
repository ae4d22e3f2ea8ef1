"""The study's `prepare`: read, split, embed and audit, once for all trials."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from blm import prepared
from blm.audit.baselines import baselines
from blm.audit.overlap import overlap
from blm.embedding import Tables, embed_each_way
from blm.matrices import Matrix, distinct_sentences
from blm.params import VIB, Params, Readout
from blm.sources import read_source
from blm.splits import make_parts
from blm.warnings import warn
from sweep.study import InputError


def prepare_tasks(
    all_params: Sequence[Params],
    folder: Path,
    embed: Callable[[Sequence[str], str, Sequence[Readout]], Tables] = embed_each_way,
) -> None:
    tasks = {params.task_key(): params for params in all_params}.values()
    readers = {(params.data, params.fill_mask): params for params in tasks}
    sources = {source: read_source(params) for source, params in readers.items()}
    # What can be refused without the vectors comes before the embedding, which takes minutes.
    splits = [(task, make_parts(sources[task.data, task.fill_mask], task)) for task in tasks]
    if any(p.centre and len(sources[p.data, p.fill_mask][0].context) == 1 for p in all_params):
        raise InputError(
            "centre: these contexts have one sentence, so subtracting their mean leaves the model "
            "nothing to read. Set `centre: false`."
        )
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
        tables = embed(sentences, encoder, list(dict.fromkeys(params.readout for params, _ in own)))
        for readout, table in tables.items():
            prepared.write_table(folder, encoder, readout, table)
            if np.ptp(table, axis=0).max() <= 1e-5 * np.abs(table[0]).max():
                warn(
                    f"with `layer: {readout.layer}` and `pooling: {readout.pooling}`, {encoder} "
                    "gives every sentence the same vector, so nothing can be learnt from it."
                )
        rows = {sentence: row for row, sentence in enumerate(sentences)}
        for params, (train, validation, test) in own:
            audit = baselines(test, rows, tables[params.readout], train) | overlap(train, test)
            prepared.write_task(folder, params, _as_rows([train, validation, test], rows), audit)
    if others := [params for params in all_params if params.model != VIB]:
        _check_models(others, folder)


def _check_models(all_params: Sequence[Params], folder: Path) -> None:
    from blm.vib.choice import check_model  # With cached vectors, nothing else here loads torch.

    for params in {(params.model, params.task_key()): params for params in all_params}.values():
        sentences = prepared.read_task(folder, params).context.shape[1]
        check_model(params.model, prepared.read_table(folder, params).shape[1], sentences)
    if len({(p.model, p.beta, p.z) for p in all_params}) > len({p.model for p in all_params}):
        warn(
            "`beta` and `z` vary for a model that ignores them, so some of its trials may be "
            "copies. Add `when: {beta: {model: vib}, z: {model: vib}}`."
        )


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
