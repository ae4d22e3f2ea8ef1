"""What version 0.1 stored is still read. It wrote every expected value here, and the folder."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch

from benchmarks.local_trial import LocalTrial
from blm import study
from blm.embedding import embed
from blm.params import Params

PREPARED = Path(__file__).with_name("prepared-0.1")


def test_a_prepared_folder_trains_to_the_same_weights(tmp_path):
    params = Params(data="generated", max_items=1, epochs=1, z=2)
    trial = LocalTrial(tmp_path, PREPARED, seed=1)
    results = study.train(params, trial) | study.measure(params, trial)
    found = trial.curves["train_objective"][1], results["kl_1"], results["kl_2"]
    assert found == pytest.approx((4.87639, 0.52393, 0.32005), rel=0.01)
    layers = {"encoder": [0, 2, 4, 6, 9, 11, 13, 15], "decoder": [0, 2, 4, 6, 8, 10, 12]}
    assert list(torch.load(tmp_path / "weights.pt")) == [
        f"{half}.{at}.{part}"
        for half in layers
        for at in layers[half]
        for part in ("weight", "bias")
    ]


def test_a_cache_spares_the_encoder(tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEP_CACHE", str(tmp_path))
    monkeypatch.setattr("blm.embedding.pretrained._commit", lambda name: "3f07")
    with closing(sqlite3.connect(tmp_path / "embeddings-1.sqlite")) as cache, cache:
        cache.execute("create table vectors (model text, sentence text, vector blob)")
        row = "some/bert@3f07", "Oui.", np.array([1, 2], "<f4").tobytes()
        cache.execute("insert into vectors values (?,?,?)", row)
    monkeypatch.delattr("blm.embedding.encoder.Encoder")
    assert embed(["Oui."], "some/bert").tolist() == [[1, 2]]
