import os

import pytest
import torch

from agents.data.datapoints import make_splits
from agents.data.synthetic import generate_events

if not torch.cuda.is_available():  # Triton reads it when it is imported, which torch may do.
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(autouse=True)
def _one_seeded_thread():
    torch.set_num_threads(1)
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def splits():
    return make_splits(generate_events(), (0.6, 0.1, 0.3), seed=0)


@pytest.fixture
def batch(splits):
    """32 datapoints, a size that the compiled kernels cover."""
    return splits.train.select(torch.arange(32) * 7)


@pytest.fixture
def no_plain_fallback(monkeypatch):
    """Fail a test whose sizes miss the compiled kernels."""
    for name in ("attention", "feed_forward", "layer_norm", "straight_through"):
        monkeypatch.setattr(f"agents.kernels.plain.{name}", lambda *_: pytest.fail("ran in torch"))


@pytest.fixture
def corpus_rows():
    """A function from {(sentence, token, roleset, arg, position): (response, applicable)} to rows.

    The pair is for the first property in sorted order. The other 17 do not apply.
    """

    def rows(arguments):
        header = "Split Sentence.ID Pred.Token Roleset Arg Arg.Pos Property Response Applicable"
        lines = [header.split()]
        for number in reversed(range(18)):
            for key, first in arguments.items():
                answer = first if number == 0 else (1, False)
                lines.append(["train", *key, f"property_{number:02}", *answer])
        return ["\t".join(map(str, line)) + "\n" for line in lines]

    return rows
