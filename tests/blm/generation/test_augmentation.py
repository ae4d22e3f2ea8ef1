from collections import Counter

import pytest

from blm.generation.balanced import balance
from blm.generation.generator import generate
from blm.generation.lexicon import load_lexicon
from sweep.study import InputError

# Likeliest first: an adjective, a noun that the lexicon lacks, then nouns of both genders.
RANKING = ["grand", "chat", "hôpital", "école", "cheval", "lettre", "hangar", "haie", "roi", "mère"]
RANKING += ["livre", "page", "film", "note", "lac", "rue", "mot", "loi"]


@pytest.fixture(scope="module")
def camembert(tmp_path_factory):
    """The folder of a tiny CamemBERT whose output bias makes it predict `RANKING` anywhere."""
    import torch
    from transformers import CamembertConfig, CamembertForMaskedLM, CamembertTokenizer

    special = ["<s>NOTUSED", "<pad>", "</s>NOTUSED", "<unk>", "<s>", "</s>", "<mask>"]
    pieces = [*special, "▁", *"abcdefghijklmnopqrstuvwxyz'.", *(f"▁{word}" for word in RANKING)]
    tokenizer = CamembertTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    model = CamembertForMaskedLM(
        CamembertConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    )
    with torch.no_grad():
        for rank, word in enumerate(RANKING):
            model.lm_head.decoder.bias[tokenizer.convert_tokens_to_ids(f"▁{word}")] = 40 - 2 * rank
    folder = tmp_path_factory.mktemp("camembert")
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def augmented(camembert):
    return generate("french", fill_mask=camembert)


def test_it_multiplies_as_the_paper_does_and_passes_its_size(augmented):
    per_sequence = {"main": 11, "completive": 21, "relative": 21}
    assert Counter(m.clause for m in augmented) == {c: 40 * 24 * n for c, n in per_sequence.items()}
    assert len({matrix.context for matrix in augmented}) == len(augmented) >= 47_488
    assert len({matrix.item for matrix in augmented}) == 40


def test_substitutes_are_the_likeliest_known_nouns_of_the_same_gender(augmented):
    first = [m for m in augmented[::24] if (m.clause, m.item) == ("main", "lettre-directeur-usine")]
    assert [matrix.substitution for matrix in first] == [
        None,
        *(f"subject={noun}" for noun in ("école", "haie", "mère", "page", "note")),
        *(f"first={noun}" for noun in ("hôpital", "cheval", "hangar", "roi", "livre")),
    ]
    assert first[1].context[0] == "L'école au directeur arrive demain ."
    assert first[6].context[::2][:2] == (
        "La lettre à l'hôpital arrive demain .",
        "La lettre aux hôpitaux arrive demain .",
    )
    assert first[8].context[0] == "La lettre au hangar arrive demain ."


def test_balanced_answers_keep_the_substitute_of_their_context(augmented):
    balanced = balance([m for m in augmented if m.item == "lettre-directeur-usine"], 0)
    answers = [a for m in balanced if m.substitution == "subject=école" for a in m.answers]
    assert len(answers) == 3 * 24 * 6
    assert all("école" in answer for answer in answers)


def test_the_model_sees_the_noun_masked_in_its_sentence(camembert, monkeypatch):
    from transformers import CamembertTokenizer

    seen, call = [], CamembertTokenizer.__call__

    def record(self, texts, **options):
        seen.extend(texts)
        return call(self, texts, **options)

    monkeypatch.setattr(CamembertTokenizer, "__call__", record)
    french = load_lexicon("french")
    one_item = french.model_copy(update={"items": french.items[:1]})
    generate(one_item, clauses=["relative"], fill_mask=camembert, top_k=1)
    assert seen[1:] == [  # The first is a trial run.
        "La <mask> au directeur de l'usine dont la secrétaire parlait arrive demain .",
        "La lettre au <mask> de l'usine dont la secrétaire parlait arrive demain .",
        "La lettre au directeur de l'<mask> dont la secrétaire parlait arrive demain .",
        "La lettre au directeur de l'usine dont la <mask> parlait arrive demain .",
    ]


def test_too_few_substitutes_are_refused_and_not_passed_over(camembert):
    with pytest.raises(InputError, match="`lettre` has 7 possible substitutes, not 8"):
        generate("french", fill_mask=camembert, top_k=8)


def test_a_model_that_cannot_run_is_refused_by_name(camembert, monkeypatch):
    monkeypatch.setattr("transformers.CamembertForMaskedLM.forward", lambda *_, **__: {}["cache"])
    with pytest.raises(InputError, match="loads, but its forward pass fails"):
        generate(fill_mask=camembert)
