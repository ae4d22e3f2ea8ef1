import hashlib
import json
import math
import subprocess
import sys
from pathlib import Path

import pytest

from agents import study
from agents.data.prepared import read_events
from agents.params import Params
from sweep.study import InputError


@pytest.fixture
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEP_DATA", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_the_study_loads_no_heavy_library():
    loaded = python("-c", "import sys, agents.study; print(*sys.modules)").split()
    assert not {"torch", "numba", "numpy", "pandas"} & set(loaded)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("arch", "oc"),
        ("speaker_layers", 0),
        ("dropout", 1.0),
        ("lr", math.nan),
        ("temperature", 0.0),
        ("length_cost", math.inf),
        ("loss_threshold", math.nan),
        ("vocab_size", 1),
        ("heads", 0),
        ("width", 30),
        ("split", (60, 10, 30)),
        ("split", (0.7, 0.0, 0.3)),
    ],
)
def test_a_value_out_of_range_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=f"^{name} is .*, but must be"):
        Params(**{name: value})


def test_auto_is_the_real_corpus_once_it_is_there(data_folder):
    assert study.resolve({"corpus": "auto", "lr": 1}) == {"corpus": "synthetic", "lr": 1}
    study.PROTOROLES.path.touch()
    assert study.resolve({"corpus": "auto"}) == {"corpus": "protoroles"}
    assert study.resolve({"lr": 1}) == {"lr": 1}


def test_a_corpus_path_must_exist_and_stays_as_written(data_folder):
    with pytest.raises(InputError, match=r"no file 'mine\.tsv'"):
        study.resolve({"corpus": "mine.tsv"})
    Path("mine.tsv").touch()
    assert study.resolve({"corpus": "mine.tsv"}) == {"corpus": "mine.tsv"}


def test_generated_data_come_with_a_note():
    note = study.describe_data(Params(corpus="synthetic")).note
    assert "generated" in note
    assert "sweep data fetch protoroles" in note


def test_a_missing_or_altered_download_names_the_fix(data_folder):
    with pytest.raises(InputError, match=r"No such file.*sweep data fetch protoroles"):
        study.describe_data(Params())
    study.PROTOROLES.path.write_bytes(b"something else")
    with pytest.raises(InputError, match=r"checksum.*sweep data fetch protoroles"):
        study.describe_data(Params())


def test_the_checksum_follows_the_file(data_folder):
    for content in (b"one", b"another"):
        Path("mine.tsv").write_bytes(content)
        info = study.describe_data(Params(corpus="mine.tsv"))
        assert (info.checksum, info.note) == (hashlib.sha256(content).hexdigest(), None)


def test_prepare_keeps_corpora_apart_and_refuses_an_empty_part(data_folder, corpus_rows):
    arguments = {(f"s{n}", 1, "run.01", 1, "0:1"): (5, True) for n in range(10)}
    Path("mine.tsv").write_text("".join(corpus_rows(arguments)))
    study.prepare([Params(corpus="mine.tsv"), Params(corpus="synthetic")], data_folder)
    assert read_events(data_folder, "mine.tsv")[0] == (
        "s0:1",
        "run.01",
        (None, (3,) + (0,) * 17, None),
    )
    assert len(read_events(data_folder, "synthetic")) == 5145
    with pytest.raises(InputError, match="leaves the validation part empty"):
        study.prepare([Params(corpus="mine.tsv", split=(0.6, 0.01, 0.39))], data_folder)


def planned(name):
    return json.loads(python("-m", "sweep", "plan", name, "--json"))


def test_the_papers_sweep_draws_from_the_papers_space():
    trials = planned("oc-vs-fa")
    assert len({trial["draw"] for trial in trials}) == len(trials) == 136
    assert {name: {trial["params"][name] for trial in trials} for name in trials[0]["params"]} == {
        "corpus": {"protoroles"},
        "max_epochs": {1000},
        "arch": {"FA", "OC"},
        "speaker_layers": {1, 2, 3},
        "listener_layers": {1, 2, 3},
        "feedforward": {200, 400},
        "dropout": {0.1, 0.2, 0.3},
        "temperature": {0.9, 1.0, 1.5},
        "length_cost": {0.1, 0.3, 1, 3, 10},
        "free_symbols": {1, 2},
        "loss_threshold": {5, "inf"},
        "beta2": {0.9, 0.99, 0.999},
    }


@pytest.mark.parametrize(
    ("name", "draws"), [("oc-vs-fa-paired", 68), ("oc-vs-fa-converged", 16), ("demo", 8)]
)
def test_a_paired_sweep_gives_each_draw_to_both_architectures(name, draws):
    arms = {"FA": [], "OC": []}
    for trial in planned(name):
        arms[trial["params"].pop("arch")].append((trial["seed"], trial["params"]))
    assert arms["FA"] == arms["OC"]
    assert len(arms["FA"]) == draws
