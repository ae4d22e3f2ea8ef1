"""Sentences per CPU-second, against the stock model on one sentence at a time.

    python -m benchmarks.embedding [--encoder NAME] [--items 2]

The sentences are those of the bundled French lexicon's first items. Neither loading nor the cache
is timed.

On the machine of docs/performance.md, the stock model makes 11.5 a second, and 12.8 with oneDNN but
no batches. The vectors differ from ours by at most 3e-6.
"""

import argparse
import time
from collections.abc import Callable, Sequence

import numpy as np
import torch

from blm.embedding.cache import Vector
from blm.embedding.encoder import Encoder
from blm.embedding.pretrained import load_pretrained
from blm.generation.generator import generate
from blm.matrices import distinct_sentences
from blm.params import Params

TARGET = 3.0
Embed = Callable[[Sequence[str]], dict[str, Vector]]


def stock(name: str) -> Embed:
    tokenizer, model = load_pretrained(name)

    @torch.inference_mode()
    def one(sentence: str) -> Vector:
        tokens = tokenizer(sentence, return_tensors="pt", return_special_tokens_mask=True)
        words = tokens.pop("special_tokens_mask")[0] == 0
        return np.asarray(model(**tokens)[0][0, words].mean(0))

    return lambda sentences: {sentence: one(sentence) for sentence in sentences}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the embedding of sentences.")
    parser.add_argument("--encoder", default=Params().encoder)
    parser.add_argument("--items", type=int, default=2)
    args = parser.parse_args()
    torch.set_num_threads(1)
    matrices = generate("french")
    items = list(dict.fromkeys(matrix.item for matrix in matrices))[: args.items]
    sentences = distinct_sentences(matrix for matrix in matrices if matrix.item in items)
    encoder = Encoder(args.encoder)

    def batched(some: Sequence[str]) -> dict[str, Vector]:
        batches = encoder.embed_by_length(some)
        return {s: v for texts, (rows,) in batches for s, v in zip(texts, rows, strict=True)}

    ways: dict[str, Embed] = {
        "stock, one at a time": stock(args.encoder),
        "ours, one at a time": lambda some: {s: batched([s])[s] for s in some},
        "ours, batched by length": batched,
    }
    rates, vectors = {}, {}
    for name, embed in ways.items():
        embed(sentences[:2])
        start = time.process_time()
        vectors[name] = embed(sentences)
        rates[name] = len(sentences) / (time.process_time() - start)
    first = next(iter(ways))
    print(f"{len(sentences)} sentences, {args.encoder}. The target is {TARGET:g}×.")
    for name, rate in rates.items():
        error = max(np.abs(vectors[name][s] - vectors[first][s]).max() for s in sentences)
        print(f"{name:24} {rate:6.1f}/s {rate / rates[first]:5.1f}×  differs by {error:.0e}")


if __name__ == "__main__":
    main()
