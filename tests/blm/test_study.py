"""`prepare`, `train` and `measure` without Ray."""

import json
import shutil
from dataclasses import replace
from importlib.resources import files
from itertools import combinations

import numpy as np
import pytest
import torch
import yaml

from benchmarks.local_trial import LocalTrial
from blm import prepared, study
from blm.embedding import embed
from blm.generation.lexicon import load_lexicon
from blm.matrices import distinct_sentences
from blm.matrix_file import write_matrices
from blm.params import Params
from blm.sources import _generated_checksum, read_source, source_checksum
from blm.splits import make_parts
from blm.vib.batches import Matrices
from sweep.study import InputError
from tests.blm.tiny import save_tiny_camembert, save_tiny_flaubert
from tests.gpu import needs_gpu


@pytest.fixture
def small(tiny_encoder):
    return Params(data="generated", max_items=3, encoder=tiny_encoder, epochs=2, z=3)


def trial_for(params, folder, others=()):
    for name in ("trial", "prepared"):
        (folder / name).mkdir(parents=True)
    study.prepare([*others, params], folder / "prepared")
    return LocalTrial(folder / "trial", folder / "prepared", seed=1)


def results_of(params, trial):
    return study.train(params, trial) | study.measure(params, trial)


@pytest.mark.parametrize("loss", ["max-margin", "bce"])
def test_it_learns_balanced_answers(small, tmp_path, loss):
    changes = {"answers": "balanced", "loss": loss, "beta": 0.001, "z": 8, "batch_size": 32}
    params = small.model_copy(update=changes | {"epochs": 25, "max_items": 2})
    results = results_of(params, trial_for(params, tmp_path))
    assert results["accuracy"] > 0.45


@needs_gpu
@pytest.mark.parametrize("loss", ["max-margin", "bce"])
def test_a_gpu_trains_as_a_cpu_does(small, tmp_path, loss):
    params = small.model_copy(update={"loss": loss})
    on_cpu, on_gpu = trial_for(params, tmp_path / "cpu"), trial_for(params, tmp_path / "gpu")
    on_gpu.device = "cuda"
    assert results_of(params, on_gpu) == pytest.approx(results_of(params, on_cpu), abs=0.05)


def test_results_cover_errors_clauses_and_units_and_a_high_beta_empties_them(small, tmp_path):
    trial = trial_for(small, tmp_path)
    results = results_of(small, trial)
    errors = ["coordination", "mis_num", "agreement_error", "N1_alter", "N2_alter"]
    assert results["accuracy"] + sum(results[f"error_{e}"] for e in errors) == pytest.approx(1)
    clauses = [results[f"accuracy_{clause}"] for clause in ("main", "completive", "relative")]
    assert min(clauses) <= results["accuracy"] <= max(clauses)
    assert results["kl"] == pytest.approx(sum(results[f"kl_{unit}"] for unit in (1, 2, 3)))
    assert (results["chance"], results["blind_edit_distance"]) == pytest.approx((1 / 6, 1))
    epochs = json.loads((trial.dir / "epochs.json").read_text())
    assert epochs[results["best_epoch"] - 1]["accuracy"] == results["accuracy"]
    costly = small.model_copy(update={"beta": 1e4})
    trial.state = None
    assert results_of(costly, trial)["kl"] < results["kl"] / 2


def test_ablating_a_unit_is_cutting_its_weights(small, tmp_path):
    trial = trial_for(small, tmp_path)
    results = results_of(small, trial)
    weights, accuracies = torch.load(trial.dir / "weights.pt"), []
    for unit in range(3):
        cut = weights["decoder.0.weight"].index_fill(1, torch.tensor(unit), 0)
        torch.save(weights | {"decoder.0.weight": cut}, trial.dir / "weights.pt")
        accuracies.append(study.measure(small, trial)["accuracy"])
    changes = [results[f"ablation_{unit}"] for unit in (1, 2, 3)]
    assert changes == pytest.approx([each - results["accuracy"] for each in accuracies])
    assert any(changes)


def test_damaged_weights_are_refused_by_name(small, tmp_path):
    trial = trial_for(small, tmp_path)
    (trial.dir / "weights.pt").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"weights\.pt: the weights are missing, damaged"):
        study.measure(small, trial)


def test_an_extended_trial_ends_as_an_unbroken_one(small, tmp_path):
    params = small.model_copy(update={"epochs": 3})
    whole = trial_for(params, tmp_path)
    expected = results_of(params, whole)
    short = LocalTrial(tmp_path, whole.prepared, whole.seed)
    study.train(params.model_copy(update={"epochs": 2}), short)
    resumed = LocalTrial(tmp_path, whole.prepared, whole.seed, state=short.state)
    assert results_of(params, resumed) == expected
    assert resumed.curves["train_objective"] == {3: whole.curves["train_objective"][3]}


def test_a_trial_does_not_depend_on_the_rest_of_its_plan(small, tmp_path):
    other = small.model_copy(update={"variant": "varied", "max_items": 4, "split_seed": 5})
    together = results_of(small, trial_for(small, tmp_path / "together", [other]))
    assert together == results_of(small, trial_for(small, tmp_path / "alone"))


def test_rows_of_the_table_are_the_matrices_sentences(small, french, tmp_path):
    folder = trial_for(small, tmp_path).prepared
    task, table = prepared.read_task(folder, small), prepared.read_table(folder, small)
    parts = make_parts(french, small)
    assert len(table) == len(distinct_sentences(m for part in parts for m in part))
    last = parts[prepared.TEST][-1]
    rows = [*task.context[-1], task.answers[-1, task.correct[-1]]]
    np.testing.assert_array_equal(table[rows], embed([*last.context, last.answer], small.encoder))


def test_each_layer_and_pooling_has_its_own_vectors_and_audit(small, tmp_path, capsys):
    blank = small.model_copy(update={"layer": 0, "pooling": "first"})  # always that of [CLS]
    trial = trial_for(blank, tmp_path, [small])
    assert capsys.readouterr().err.count("gives every sentence the same vector") == 1
    results = results_of(blank, trial)
    assert (results["accuracy"], results["analogy_vectors"]) == pytest.approx((1 / 6, 1 / 6))
    assert prepared.read_audit(trial.prepared, small)["analogy_vectors"] > 0.5


def test_vectors_are_standardised_by_the_training_set_alone(small, tmp_path):
    params = small.model_copy(update={"split": "item", "centre": False})
    matrices = Matrices(params, trial_for(params, tmp_path).prepared, "cpu")
    (batch,) = matrices.batches(matrices.part(prepared.TRAIN), 1000)
    seen = batch.context.flatten(0, 1).unique(dim=0)
    assert seen.mean(0).abs().max() < 1e-4
    assert (seen.std(0, correction=0) - 1).abs().max() < 1e-4


@pytest.mark.parametrize("variant", ["basic", "varied", "shuffled"])
@pytest.mark.parametrize("answers", ["released", "balanced"])
def test_a_split_by_item_shares_no_sentence(french, variant, answers):
    params = Params(
        split="item", max_items=8, split_ratio=(2, 1, 1), variant=variant, answers=answers
    )
    parts = make_parts(french, params)
    assert list(map(len, parts)) == [4 * 72, 2 * 72, 2 * 72]
    for one, other in combinations(map(distinct_sentences, parts), 2):
        assert not set(one) & set(other)


def test_an_item_that_two_files_name_differently_stays_in_one_part(french, tmp_path):
    paths = [str(tmp_path / name) for name in "ab"]
    for at, path in enumerate(paths):
        write_matrices([replace(m, item=f"{at}{m.item}") for m in french[at:240:2]], path)
    params = Params(data=paths, split="item")
    parts = make_parts(read_source(params), params)
    assert list(map(len, parts)) == [8 * 24, 24, 24]
    for one, other in combinations(map(distinct_sentences, parts), 2):
        assert not set(one) & set(other)


@pytest.mark.parametrize(
    ("split", "column", "warnings"), [("item", False, 1), ("item", True, 0), ("random", False, 0)]
)
def test_a_split_by_guessed_items_warns(small, french, tmp_path, capsys, split, column, warnings):
    matrices = [m if column else replace(m, item=None) for m in french[:72]]
    write_matrices(matrices, tmp_path / "m.csv")
    params = Params(data=str(tmp_path / "m.csv"), encoder=small.encoder, split=split)
    study.prepare([params, params.model_copy(update={"split_seed": 1})], tmp_path)
    assert capsys.readouterr().err.count("Add a column Item") == warnings


def test_a_list_of_data_may_mix_names_and_files(french, tmp_path):
    write_matrices(french[:3], tmp_path / "m.csv")
    mixed = Params(data=["generated", str(tmp_path / "m.csv")])
    assert read_source(mixed) == french + french[:3]
    assert source_checksum(Params(data=["blm-agr"])) == source_checksum(Params())


def test_a_spare_noun_changes_the_checksum_of_augmented_matrices_alone(monkeypatch):
    checksum, lexicon = _generated_checksum.__wrapped__, load_lexicon("french")
    before = checksum(False), checksum(True)
    nouns = lexicon.nouns | {"masculine": lexicon.nouns["masculine"] | {"zèbre": "zèbres"}}
    wider = lexicon.model_copy(update={"nouns": nouns})
    monkeypatch.setattr("blm.generation.lexicon.load_lexicon", lambda name: wider)
    assert checksum(False) == before[0]
    assert checksum(True) != before[1]


def test_own_files_train_elsewhere_with_any_labels_and_numbers_of_answers(small, french, tmp_path):
    def own(matrix, wrong):
        others = [answer for answer in matrix.answers if answer != matrix.answer][:wrong]
        labels = ("True", *"abc"[:wrong])
        return replace(matrix, answers=(matrix.answer, *others), labels=labels, correct=0)

    paths = [tmp_path / "two.csv", tmp_path / "four.csv"]
    write_matrices([own(matrix, 1) for matrix in french[:24]], paths[0])
    write_matrices([own(matrix, 3) for matrix in french[24:48]], paths[1])
    encoder = shutil.copytree(small.encoder, tmp_path / "encoder")
    params = Params(data=list(map(str, paths)), encoder=str(encoder), epochs=1)
    trial = trial_for(params, tmp_path)
    shutil.rmtree(encoder)
    for path in paths:
        path.unlink()
    results = results_of(params, trial)
    assert 1 / 4 < results["chance"] < 1 / 2
    assert results["accuracy"] + sum(results[f"error_{e}"] for e in "abc") == pytest.approx(1)


def test_equal_answers_tie_though_the_correct_one_comes_first(small, french, tmp_path):
    alike = [
        replace(m, answers=(m.answer,) * 4, labels=("True", *"abc"), correct=0) for m in french[:24]
    ]
    write_matrices(alike, tmp_path / "alike.csv")
    params = Params(data=str(tmp_path / "alike.csv"), encoder=small.encoder, epochs=1)
    assert results_of(params, trial_for(params, tmp_path))["accuracy"] == 0.25


def test_the_papers_settings_run_on_a_tiny_flaubert_and_camembert(french, tmp_path):
    fixed = yaml.safe_load(files("blm.sweeps").joinpath("blm-paper.yaml").read_bytes())["fixed"]
    assert (fixed["loss"], fixed["batch_size"]) == ("bce", 354)
    assert sum(fixed["split_ratio"]) == fixed["max_matrices"] == 47_488
    models = {
        "encoder": save_tiny_flaubert(tmp_path / "flaubert", distinct_sentences(french)),
        "fill_mask": save_tiny_camembert(tmp_path / "bert", list(load_lexicon("french").genders)),
    }
    fixed |= {name: str(folder) for name, folder in models.items()}
    params = Params(**fixed | {"max_matrices": 30, "epochs": 1})
    trial = trial_for(params, tmp_path)
    assert np.bincount(prepared.read_task(trial.prepared, params).part).tolist() == [24, 3, 3]
    assert results_of(params, trial)["kl"] > 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data": "nowhere.csv"}, "there is no file 'nowhere.csv'"),
        ({"split": "item", "max_items": 2}, "Of 2 items, none is left to train on"),
        ({"split": "item", "variant": "varied"}, "two lexical items or more.*each part"),
    ],
)
def test_bad_settings_are_refused_before_any_embedding(small, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        study.prepare([small, small.model_copy(update=changes)], tmp_path)
    assert not (tmp_path / "cache").exists()
