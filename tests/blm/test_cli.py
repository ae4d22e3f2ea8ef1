import json
from pathlib import Path

import pytest

from blm.matrix_file import read_matrices, write_matrices
from blm.released import BLM_AGR

ENGLISH = ("generate", "--lexicon", "english", "--clause", "main")


def test_generated_files_start_with_the_released_columns(blm_command, released):
    blm_command(*ENGLISH, "--out", "new/m.csv")
    ours, theirs = (
        path.read_text("utf-8").split()[0] for path in (Path("new/m.csv"), BLM_AGR.files[0].path)
    )
    assert ours == f"{theirs},Clause,Item,Sequence"


@pytest.mark.parametrize(("answers", "blind"), [("released", 1), ("balanced", 1 / 6)])
def test_the_audit_tells_released_answers_from_balanced_ones(blm_command, answers, blind):
    blm_command("generate", "--clause", "main", "--answers", answers, "--out", "m.csv")
    result = json.loads(blm_command("audit", "m.csv", "--json").stdout)
    assert (result["matrices"], result["answers"], result["test"]) == (960, 6, 96)
    assert result["chance"] == pytest.approx(1 / 6)
    assert result["blind_edit_distance"] == pytest.approx(blind, abs=0.05)
    assert result["overlap_answers"] == 1
    assert f"fewest edits from the others {result['blind_edit_distance']:.1%}" in " ".join(
        blm_command("audit", "m.csv").stdout.split()
    )


def test_the_audit_takes_a_given_training_set(blm_command, french):
    write_matrices(french[:48], "train.csv")
    write_matrices(french[24:120], "test.csv")
    result = json.loads(blm_command("audit", "test.csv", "--train", "train.csv", "--json").stdout)
    assert (result["train"], result["test"], result["overlap_answers"]) == (48, 96, 1 / 4)


def test_an_encoder_adds_the_solvers_of_vectors(blm_command, french, tiny_encoder):
    write_matrices(french[:48], "train.csv")
    write_matrices(french[48:96], "test.csv")
    options = "--train", "train.csv", "--encoder", tiny_encoder, "--json"
    result = json.loads(blm_command("audit", "test.csv", *options).stdout)
    assert result["blind_mean_vector"] > 0.5
    assert {"blind_trained_vectors", "analogy_vectors"} < result.keys()


def test_the_release_is_audited_by_name(blm_command, released):
    result = json.loads(blm_command("audit", "blm-agr", "--json").stdout)
    assert (result["matrices"], result["blind_edit_distance"]) == (2304, 1)


def test_the_seed_decides_the_file(blm_command):
    def written(seed):
        options = "--answers", "balanced", "--variant", "varied-shuffled", "--seed", seed
        blm_command(*ENGLISH, *options, "--out", "m.csv")
        return Path("m.csv").read_bytes()

    assert written(1) == written(1) != written(2)


def test_a_released_file_can_be_balanced(blm_command, released):
    main = BLM_AGR.files[0].path
    blm_command("generate", "--from", main, "--answers", "balanced", "--out", "m.csv")
    matrices = read_matrices("m.csv")
    assert [m.context for m in matrices] == [m.context for m in released[:768]]
    assert {answer for m in matrices for answer in m.answers} == {m.answer for m in released[:768]}


def test_shown_files_work_as_a_users_own_and_are_not_overwritten(blm_command):
    Path("words.yaml").write_text(blm_command("show", "english").stdout.replace("letter", "note"))
    Path("rules.yaml").write_text(blm_command("show", "agreement").stdout, "utf-8")
    own = "generate", "--lexicon", "words.yaml", "--rules", "rules.yaml"
    assert "also an input" in blm_command(*own, "--out", "words.yaml", code=2).stderr
    blm_command(*own, "--out", "m.csv")
    assert read_matrices("m.csv")[0].context[0] == "The note to the manager arrives tomorrow."


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("generate --out m.csv --lexicon frnch", "bundled lexicons: english, french"),
        ("generate --out m.csv --clause relativ", "Choose from: main, completive, relative"),
        ("generate --out m.csv --top-k 3", "Add --augment"),
        ("generate --out m.csv --from a.csv --augment", "Leave out"),
        ("generate --out m.csv --fill-mask ./nowhere", "is not a folder"),
        ("generate --out . --lexicon english", "cannot be written"),
        ("audit nowhere.csv", "nowhere.csv: cannot be read"),
        ("show german", "english, french, agreement"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(blm_command, arguments, message):
    result = blm_command(*arguments.split(), code=2)
    assert message in result.stderr
    assert (result.stdout, list(Path().iterdir())) == ("", [])
