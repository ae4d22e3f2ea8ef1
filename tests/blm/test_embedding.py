import json
import shutil
import sys

import numpy as np
import pytest
import torch

from blm.embedding import embed, embed_each_way
from blm.embedding.encoder import Encoder
from blm.params import Readout
from sweep.study import InputError
from tests.blm.tiny import save_tiny_bert, save_tiny_camembert, save_tiny_flaubert
from tests.conftest import lacking

SENTENCES = [
    "La lettre au directeur arrive demain .",
    "Les lettres aux directeurs de l'usine arrivent demain .",
    "La lettre arrive .",
    "Les lettres au directeur arrivent demain .",
]
WORDS = sorted({word for sentence in SENTENCES for word in sentence.split()})
REAL = "sentence-transformers/all-MiniLM-L6-v2"


def one_by_one(name, sentences):
    """With transformers alone. Each of these models puts one special token at either end."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()
    with torch.no_grad():
        states = [model(**tokenizer(text, return_tensors="pt"))[0][0] for text in sentences]
    return np.array([state[1:-1].mean(0).numpy() for state in states])


@pytest.fixture
def pooled(monkeypatch):
    """The size of each batch that goes through a model."""
    sizes, pool = [], Encoder._pool

    def record(self, ids, special):
        sizes.append(len(ids))
        return pool(self, ids, special)

    monkeypatch.setattr(Encoder, "_pool", record)
    return sizes


@pytest.mark.parametrize(
    ("save", "text"),
    [(save_tiny_bert, SENTENCES), (save_tiny_flaubert, SENTENCES), (save_tiny_camembert, WORDS)],
)
def test_a_vector_is_the_mean_of_the_last_layer_over_words(tmp_path, save, text):
    folder = str(save(tmp_path / "model", text))
    vectors = embed(SENTENCES, folder)
    np.testing.assert_allclose(vectors, one_by_one(folder, SENTENCES), atol=1e-5)
    assert len(np.unique(vectors, axis=0)) == len(SENTENCES)


def test_layers_and_poolings_share_one_pass_and_are_cached_apart(tmp_path, pooled):
    from transformers import AutoModel, AutoTokenizer

    folder = str(save_tiny_bert(tmp_path / "model", SENTENCES, layers=2))
    model = AutoModel.from_pretrained(folder).eval().requires_grad_(False)
    tokens = AutoTokenizer.from_pretrained(folder)(SENTENCES[0], return_tensors="pt")
    bottom = model.embeddings(tokens["input_ids"])
    middle, top = model.encoder.layer[0](bottom), model(**tokens)[0]
    middle = middle[0] if isinstance(middle, tuple) else middle
    expected = {
        Readout(0, "mean"): bottom[0, 1:-1].mean(0),
        Readout(1, "first"): middle[0, 0],
        Readout(-2, "mean"): middle[0, 1:-1].mean(0),
        Readout(2, "mean"): top[0, 1:-1].mean(0),
        Readout(-1, "first"): top[0, 0],
    }
    embed(SENTENCES[:1], folder)
    for _ in ("computed", "cached"):
        for readout, table in embed_each_way(SENTENCES[:1], folder, [*expected]).items():
            np.testing.assert_allclose(table[0], expected[readout], atol=1e-5)
        assert pooled == [1, 1]


@pytest.mark.parametrize("layer", [2, -3])
def test_a_layer_out_of_range_is_refused_before_any_is_embedded(tiny_encoder, pooled, layer):
    with pytest.raises(
        InputError, match=rf"no layer {layer}\. Choose from 0 \(the embeddings\) to 1"
    ):
        embed_each_way(SENTENCES, tiny_encoder, [Readout(1), Readout(layer)])
    assert not pooled


def test_an_encoder_that_cannot_run_is_blamed_and_not_the_sentence(tiny_encoder, monkeypatch):
    monkeypatch.setattr("transformers.BertModel.forward", lambda *_, **__: {}["cache"])
    with pytest.raises(InputError, match=r"forward pass fails even on a few words \(KeyError"):
        embed(SENTENCES, tiny_encoder)


def test_a_real_encoder_is_had_by_name_and_puts_a_paraphrase_nearest():
    sentences = ["The letter arrives tomorrow.", "The mail comes the next day.", "Cats hate rain."]
    try:
        vectors = embed(sentences, REAL)
    except InputError as error:
        if "did not supply it" not in str(error):
            raise
        lacking(f"{REAL} from Hugging Face")
    np.testing.assert_allclose(vectors, one_by_one(REAL, sentences), atol=1e-4)
    assert vectors[0] @ vectors[1] > 2 * vectors[0] @ vectors[2]


def test_each_distinct_sentence_is_embedded_once_and_equal_lengths_together(tiny_encoder, pooled):
    first = embed(SENTENCES * 2, tiny_encoder)
    assert pooled == [1, 2, 1]
    again = embed([*SENTENCES[::-1], "La lettre ."], tiny_encoder)
    assert pooled == [1, 2, 1, 1]
    np.testing.assert_array_equal(again[:4], first[4:][::-1])


def test_an_interrupted_embedding_resumes(tiny_encoder, pooled, monkeypatch, capsys):
    pool = Encoder._pool

    def interrupted(self, ids, special):
        if len(pooled) == 2:
            raise KeyboardInterrupt
        return pool(self, ids, special)

    with monkeypatch.context() as patch:
        patch.setattr(Encoder, "_pool", interrupted)
        with pytest.raises(KeyboardInterrupt):
            embed(SENTENCES, tiny_encoder)
    vectors = embed(SENTENCES, tiny_encoder)
    assert sum(pooled) == 4
    assert "3 cached\n[4/4]" in capsys.readouterr().err
    np.testing.assert_allclose(vectors, one_by_one(tiny_encoder, SENTENCES), atol=1e-5)


def test_new_weights_in_the_same_folder_give_new_vectors(tmp_path):
    for seed in (0, 1):
        folder = str(save_tiny_bert(tmp_path / "model", SENTENCES, seed=seed))
        np.testing.assert_allclose(
            embed(SENTENCES, folder), one_by_one(folder, SENTENCES), atol=1e-5
        )


def test_a_damaged_cache_costs_only_a_warning(tiny_encoder, tmp_path, capsys):
    before = embed(SENTENCES, tiny_encoder)
    (cache,) = (tmp_path / "cache").iterdir()
    cache.write_text("not a database")
    np.testing.assert_array_equal(embed(SENTENCES, tiny_encoder), before)
    assert capsys.readouterr().err.count(f"Warning: {cache}") == 1


def deepen(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 2}))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (shutil.rmtree, "is not a folder with a config.json"),
        (lambda folder: (folder / "model.safetensors").write_text("cut"), "does not load"),
        (lambda folder: [file.unlink() for file in folder.glob("token*")], "has no tokenizer"),
        (deepen, "has no weights for `encoder.layer.1"),
    ],
)
def test_a_broken_model_folder_is_refused(tiny_encoder, tmp_path, spoil, message):
    folder = shutil.copytree(tiny_encoder, tmp_path / "model")
    spoil(folder)
    with pytest.raises(InputError, match=message):
        embed(SENTENCES, str(folder))


def test_a_model_that_cannot_be_had_is_named(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="`nobody/nothing` is not on this machine"):
        embed(SENTENCES, "nobody/nothing")


def test_without_transformers_the_message_names_the_fix(tiny_encoder, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match="pip install transformers"):
        embed(SENTENCES, tiny_encoder)


def test_a_sentence_too_long_for_the_model_is_refused_and_not_cut(tiny_encoder):
    with pytest.raises(InputError, match="fails on the 102 tokens of 'lettre lettre"):
        embed(["lettre " * 100], tiny_encoder)
