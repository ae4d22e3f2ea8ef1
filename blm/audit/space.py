"""Matrices as points in a space of sentence vectors, and distances there."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from blm.matrices import Matrix

Floats = NDArray[np.floating[Any]]
Rows = NDArray[np.intp]

_BATCH = 1024
_WORD_BUCKETS = 256
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Space:
    table: Floats  # [sentences, width]
    endings: Rows | None  # [matrices, 3]: each context's last sentences, if all have so many
    answers: Rows  # [matrices, most answers]
    offered: NDArray[np.bool_]  # like `answers`; False where a matrix has fewer

    @classmethod
    def of(cls, matrices: Sequence[Matrix], rows: Mapping[str, int], table: Floats) -> Self:
        counts = np.array([len(matrix.answers) for matrix in matrices])
        offered = np.arange(counts.max()) < counts[:, None]
        answers = np.zeros(offered.shape, np.intp)
        answers[offered] = [rows[answer] for matrix in matrices for answer in matrix.answers]
        endings = [[rows[sentence] for sentence in matrix.context[-3:]] for matrix in matrices]
        are_whole = all(len(ending) == 3 for ending in endings)
        return cls(table, np.array(endings) if are_whole else None, answers, offered)

    def padded(self, values: Sequence[Sequence[float]]) -> Floats:
        """A number for each answer of each matrix, in the shape of `answers`."""
        array = np.zeros(self.offered.shape)
        array[self.offered] = [value for row in values for value in row]
        return array

    def centred(self, values: Floats, batch: Rows) -> Floats:
        """`values` [batch, answers, width], less the mean over each matrix's answers."""
        offered = self.offered[batch, :, None]
        return np.asarray((values - values.mean(1, keepdims=True, where=offered)) * offered)

    def vectors(self, rows: Rows) -> Floats:
        # Double precision keeps the order of the answers out of their mean, and so out of ties.
        return self.table[rows].astype(np.float64)

    def distance_to_mean(self) -> Floats:
        everything = batches(np.arange(len(self.answers)))
        offsets = (self.centred(self.vectors(self.answers[batch]), batch) for batch in everything)
        return np.concatenate([np.linalg.norm(offset, axis=-1) for offset in offsets])

    def distance_to_analogy(self) -> Floats | None:
        """To the sum of the last two sentences less the one before: 7 + 6 − 5, if there are 7."""
        if self.endings is None:
            return None
        distances = []
        for batch in batches(np.arange(len(self.answers))):
            first, second, third = self.vectors(self.endings[batch].T)
            offset = self.vectors(self.answers[batch]) - (third + second - first)[:, None]
            distances.append(np.linalg.norm(offset, axis=-1))
        return np.concatenate(distances)


def batches(rows: Rows) -> Iterator[Rows]:
    return (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH))


def word_counts(sentences: Sequence[str]) -> Floats:
    """Vectors that need no encoder: how often each word occurs, hashed to a fixed width."""
    bucket = cache(lambda word: zlib.crc32(word.encode()) % _WORD_BUCKETS)
    table = np.zeros((len(sentences), _WORD_BUCKETS), np.float32)
    for row, sentence in zip(table, sentences, strict=True):
        row[:] = np.bincount([*map(bucket, _WORD.findall(sentence))], minlength=_WORD_BUCKETS)
    return table
