"""Metrics in printed lines that are not plain JSON."""

import math

import pytest

from sweep.capture.printed import BAR, DICT, QUALIFIED, TEXT, Text


def read(output, names=(), patterns=None, parameters=()):
    records = []
    text = Text(names, patterns or {}, parameters, lambda *record: records.append(record))
    for line in output.split("\n"):
        text.read(line)
    return [record for record in records if record[0] != "printed"]


def values_in(*arguments, **options):
    points = [record for record in read(*arguments, **options) if record[0] == "point"]
    return {name: value for _, _, values, _ in points for name, value in values.items()}


@pytest.mark.parametrize(
    ("line", "values", "step"),
    [
        ("epoch 3 loss=0.41 acc: 88% f1=0.5", {"loss": 0.41, "acc": 88}, 3),
        ("Epoch [2/10], Step [100/600], Loss: 1e-3.", {"loss": 0.001}, 100),
        ("iter 10: loss 2.5, time 30ms", {"loss": 2.5}, 10),
        ("Val Loss: -.5 | my_loss=9 | loss_2=9", {"val_loss": -0.5}, None),
        ("loss=tensor(0.25, grad_fn=<Mse>) acc=np.float64(0.5)", {"loss": 0.25, "acc": 0.5}, None),
        ("epoch=1.5 loss = 1,234.5", {"loss": 1234.5}, None),
        ("loss: inf", {"loss": math.inf}, None),
    ],
)
def test_text_gives_the_names_that_were_asked_for(line, values, step):
    names = ["loss", "acc", "val_loss"]
    assert values_in(line, names) == values
    assert {record[3] for record in read(line, names)} == {step}


@pytest.mark.parametrize("text", ["9900/10000", "0,41", "1.2k", "12:30", "1.2.3", "info", "mse"])
def test_what_would_be_misread_as_a_number_is_left(text):
    assert read(f"loss: {text}", ["loss"]) == []


@pytest.mark.parametrize(
    "line",
    [
        "{'loss': 0.5, 'epoch': 2, 'note': 'a', 'ok': True}",
        "{'loss': '0.5', 'epoch': 2.0}",
        "{'loss': np.float32(0.5), 'epoch': np.int64(2)}",
        "{'loss': tensor(0.5000, device='cuda:0'), 'epoch': 2}",
        '[2026-01-02 03:04:05,678][INFO] - {"loss": 0.5, "epoch": 2, "ok": true}',
        "Epoch 2: {'loss': 0.5}",
    ],
)
def test_a_dict_gives_all_its_numbers(line):
    assert read(line) == [("point", DICT, {"loss": 0.5}, 2)]


def test_a_dict_s_nan_is_kept():
    assert math.isnan(values_in("{'loss': nan}", ["loss"])["loss"])


def test_a_heading_gives_its_step_to_the_lines_below_and_a_dict_hides_no_text():
    records = read("Epoch 3/4\nloss 0.5 {'lr': 1}\nComputing loss 5 times", ["loss"])
    assert [record for record in records if record[2]] == [("point", TEXT, {"loss": 0.5}, 3)]


def test_a_script_s_settings_are_no_results():
    line = "config {'lr': 0.1, 'width': 8, 'acc': 0.5}"
    assert values_in(line, ["acc"], parameters=["lr"]) == {"acc": 0.5}


def test_a_name_alone_outranks_one_after_another_word_or_in_a_progress_bar():
    output = "loss 1.0 val loss 2\n 50%|# | 1/2 [00:01<00:01, 1.0it/s, loss=3]"
    assert [r[1] for r in read(output, ["loss"]) if r[0] == "point"] == [TEXT, QUALIFIED, BAR]


def test_a_name_in_two_kinds_of_line_is_warned_of_once():
    output = "Train set 1: loss=1\nTrain set 2: loss=nan\nTest set: loss=2\nTest set: loss=3"
    (warning,) = [record[1] for record in read(output, ["loss"]) if record[0] == "warning"]
    assert "`Train set 1: loss=1` and `Test set: loss=2`" in warning


def test_a_pattern_takes_the_place_of_the_name_and_says_when_it_catches_no_number():
    output = "acc: 1\nepoch 4, on dev: 88.5%\non dev: n/a%"
    point, warning = read(output, ["acc"], {"acc": r"on dev: (\S+)%"})
    assert point[2:] == ({"acc": 88.5}, 4)
    assert "caught `n/a`" in warning[1]
