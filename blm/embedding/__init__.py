"""Sentences as vectors. Each is computed once for a user, and torch loads only if one is new."""

from collections.abc import Sequence
from contextlib import ExitStack, closing

import numpy as np
from numpy.typing import NDArray

from blm.embedding.cache import VectorCache
from blm.embedding.pretrained import fingerprint
from blm.params import LAST_MEAN, Readout
from blm.progress import progress_bar

Tables = dict[Readout, NDArray[np.float32]]


def embed(sentences: Sequence[str], encoder: str) -> NDArray[np.float32]:
    """[sentences, width]: the mean of the encoder's last layer, without special tokens.

    `encoder` is the name of a Hugging Face model, or a folder that holds one.
    """
    return embed_each_way(sentences, encoder, [LAST_MEAN])[LAST_MEAN]


def embed_each_way(sentences: Sequence[str], encoder: str, readouts: Sequence[Readout]) -> Tables:
    """[sentences, width] for each readout. One pass through the encoder serves them all."""
    distinct, model = list(dict.fromkeys(sentences)), fingerprint(encoder)
    with ExitStack() as stack:
        caches = {r: stack.enter_context(closing(VectorCache(model + r.suffix))) for r in readouts}
        found = {readout: cache.find(distinct) for readout, cache in caches.items()}
        if missing := [s for s in distinct if any(s not in each for each in found.values())]:
            from blm.embedding.encoder import Encoder

            batches = Encoder(encoder, readouts).embed_by_length(missing)
            done = len(distinct) - len(missing)
            with progress_bar(f"Embedding with {encoder}", done, len(distinct)) as advance:
                for texts, vectors in batches:
                    for readout, rows in zip(readouts, vectors, strict=True):
                        pairs = zip(texts, rows, strict=True)
                        new = {text: row for text, row in pairs if text not in found[readout]}
                        caches[readout].add(new)
                        found[readout] |= new
                    advance(len(texts))
    return {r: np.array([each[s] for s in sentences], np.float32) for r, each in found.items()}
