"""Sentences as vectors. Each is computed once for a user, and torch loads only if one is new."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from blm.embedding.cache import VectorCache
from blm.embedding.pretrained import fingerprint
from blm.notices import progress_bar


def embed(sentences: Sequence[str], encoder: str) -> NDArray[np.float32]:
    """[sentences, width]: the mean of the encoder's last layer, without special tokens.

    `encoder` is the name of a Hugging Face model, or a folder that holds one.
    """
    distinct = list(dict.fromkeys(sentences))
    with closing(VectorCache(fingerprint(encoder))) as cache:
        vectors = cache.find(distinct)
        if missing := [sentence for sentence in distinct if sentence not in vectors]:
            from blm.embedding.encoder import Encoder

            batches = Encoder(encoder).embed_by_length(missing)
            with progress_bar(f"Embedding with {encoder}", len(vectors), len(distinct)) as advance:
                for batch in batches:
                    cache.add(batch)
                    vectors |= batch
                    advance(len(batch))
    return np.array([vectors[sentence] for sentence in sentences], dtype=np.float32)
