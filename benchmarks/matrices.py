"""The CPU time to write, read and audit the paper's number of matrices, once words are chosen.

    python -m benchmarks.matrices

The substitutes are drawn at random, in place of a model's choice, so this needs no download.
"""

import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from blm.audit.summary import audit
from blm.generation.augmentation import Wording
from blm.generation.balanced import balance
from blm.generation.generator import TOP_K, fill
from blm.generation.lexicon import Lexicon, load_lexicon
from blm.generation.rules import agreement_rules
from blm.generation.variants import make_variant
from blm.matrix_file import read_matrices, write_matrices

TARGET_SECONDS = 60


def random_wordings(lexicon: Lexicon) -> Iterator[Wording]:
    rng = random.Random(0)
    for name, clause in lexicon.clauses.items():
        for item in lexicon.items:
            yield Wording(name, item.name, item)
            for slot in clause.mask:
                nouns = lexicon.nouns[lexicon.genders[item.phrase(slot).noun]]
                for noun in rng.sample(sorted(nouns.keys() - item.nouns), TOP_K):
                    yield Wording(name, item.name, item.with_noun(slot, noun), f"{slot}={noun}")


@contextmanager
def timed(step: str) -> Iterator[None]:
    start = time.process_time()
    yield
    print(f"{step}: {time.process_time() - start:.1f} CPU-seconds", flush=True)


def main() -> None:
    lexicon = load_lexicon("french")
    wordings = list(random_wordings(lexicon))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "matrices.csv")
        with timed(f"Generate and write (target: {TARGET_SECONDS})"):
            matrices = list(fill(lexicon, agreement_rules(), wordings, seed=0))
            write_matrices(matrices, path)
        print(f"{len(matrices):,} matrices, {path.stat().st_size / 1e6:.0f} MB")
        with timed("Balance, vary and shuffle"):
            make_variant(balance(matrices, seed=0), "varied-shuffled", seed=0)
        with timed("Read"):
            matrices = read_matrices(path)
    with timed("Audit, without an encoder"):
        audit(matrices)


if __name__ == "__main__":
    main()
