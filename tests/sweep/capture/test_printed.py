"""Metrics in printed lines that are not plain JSON: read in the one way there is, or not at all."""

import math

import pytest

from sweep.capture.streams import Stream
from tests.sweep.capture.reading import Read

BAR = " 50%|# | 1/2 [00:01<00:01, 1.0it/s, loss=3]"


@pytest.mark.parametrize(
    ("line", "values", "step"),
    [
        ("epoch 3 loss=0.41 acc: 88% f1=0.5", {"loss": 0.41, "acc": 88}, 3),
        ("Epoch [2/10], Step [100/600], Loss: 1e-3.", {"loss": 0.001}, 100),
        ("iter 10: loss 2.5, time 30ms", {"loss": 2.5}, 10),
        ("Val Loss: -.5 | my_loss=9 | loss_2=9", {"val_loss": -0.5}, 0),
        ("loss=tensor(0.25, grad_fn=<Mse>) acc=np.float64(0.5)", {"loss": 0.25, "acc": 0.5}, 0),
        ("loss=Array(0.25, dtype=float32) acc=[0.5]", {"loss": 0.25, "acc": 0.5}, 0),
        ("loss: tf.Tensor(0.25, shape=(), dtype=float32)", {"loss": 0.25}, 0),
        ("epoch=1.5 loss = 1,234.5", {"loss": 1234.5}, 0),
        ("loss: Infinity,acc=−0.3", {"loss": math.inf, "acc": -0.3}, 0),
        ("|    loss  | 48.25 |", {"loss": 48.25}, 0),
        ("[20]\tvalid_0's loss: 0.3", {"loss": 0.3}, 20),
        ("loss: 0.41 ± 0.02 (3.1s)", {"loss": 0.41}, 0),
        ("loss: 0.41  [   64/60000]", {"loss": 0.41}, 0),
    ],
)
def test_text_gives_the_names_that_were_asked_for(line, values, step):
    read = Read(line, ["loss", "acc", "val_loss"])
    assert (read.results, read.curves) == (values, {n: [(step, v)] for n, v in values.items()})


@pytest.mark.parametrize(
    "output",
    [
        "Loss: mse\nepoch 1 loss=9\nComputing loss 5 times\nepoch 2 loss=0.5",
        f"{BAR}\nepoch 1 avg loss: 0.5",
        f"{BAR}epoch 1 loss: 0.5",
        "loss=2.3" + "." * 12_000 + "loss=0.5",
        "Mon Jan 31 23:59 [9.5s] acc=nan loss=9\nTue Feb  1 00:01 [2m] acc=0.1 loss=0.5",
        "epoch 1 loss=9\nepoch 2 loss=0.5 val_acc=0.9 saved",
        "step 100 loss=9\nstep 300 loss=7\nFine-tuning\nstep 32 loss=0.5",
        "epoch 1 iter 40 loss=9\nepoch 2 iter 33 loss=0.5",
        '{"epoch": 1, "iter": 40, "loss": 9}\n{"epoch": 2, "iter": 33, "loss": 0.5}',
        '{"loss": "mse"}\nepoch 1 loss=0.5',
        "Settings:\nlr 3\nloss=9\n\nsaving\nloss=0.5",
        "Training\nEpoch 1\nloss=9\n== Validation ==\nacc=1\nEpoch 2\nloss=0.5 (best)",
        "Testing\nstep 0 loss=9\nstep 5 acc=1\nTesting\nstep 5 loss=0.5",
        "step 1 ckpt-1 loss=9\nstep 2 ckpt-2 loss=0.5",
        "I0102 2027-01-02T23:59 ep1 loss 9 lr 1\nI0103 2027-01-03T00:01 ep2 loss 0.5 time 3s",
        "03-Jan-2027 loss=9, eta 3 minutes\n04-Feb-2028 loss=0.5, eta 9 seconds",
        "loss 9 so far\nepoch 1\nloss 8\nepoch 2\nloss 0.5",
        "epoch 1 step 5 loss=9\nepoch 1 step 9 loss=8\nepoch 2 step 5 loss=0.5",
        '{"epoch": 1, "loss": 0.5}\nepoch 1 loss=0.50\nbest loss: 0.4',
        'epoch 9 loss=9\n{"loss": 0.5}\nwandb: loss 0',
        '{"epoch": 1, "loss": 9, "note": "worse"}\n{"epoch": 2, "loss": 0.5, "note": "better"}',
        '{"loss": 9, "at": "12:00"}\n{"loss": 0.5, "at": "12:01"}',
    ],
    ids=lambda output: output[:40],
)
def test_output_that_has_one_reading_needs_no_pattern(output):
    read = Read(output, ["loss"])
    assert (read.results["loss"], read.unclear) == (0.5, {})


@pytest.mark.parametrize(
    ("output", "readings"),
    [
        ("Dev set:\nacc: 0.7\nTrain set:\nacc: 0.9", [0.7, 0.9]),
        ("Dev:\n\nacc: 0.7\r\nTrain:\r\n\r\nacc: 0.9", [0.7, 0.9]),
        ("--- A ---\nacc: 0.1\n--- B ---\nacc: 0.2\n--- A ---\nacc: 0.7", [0.2, 0.7]),
        ("Train\nepoch 1 acc: 0.7\nTest set\nepoch 1 acc: 0.9", [0.7, 0.9]),
        ("acc: 0.7\n== test ==\nacc: 0.9", [0.7, 0.9]),
        ("top-1 acc: 0.7\ntop-10 acc: 0.9", [0.7, 0.9]),
        ("svhn10 step 9 acc: 0.7\nsvhn20 step 1 acc: 0.9", [0.7, 0.9]),
        ("fold 0 step 1 acc: 0.7\nfold 1 step 2 acc: 0.9", [0.7, 0.9]),
        ("acc: 0.7 (val)\nacc: 0.9 (test)", [0.7, 0.9]),
        ("epoch 1 acc = 0.7 on train\nepoch 1 acc = 0.9 on test", [0.7, 0.9]),
        ("acc 10\nacc 20\nacc 30 after training", [20, 30]),
        ("acc: 2m 30s", [150]),
        ("acc: 1 hour, 2 minutes", [3720]),
        ('{"data": "cifar10", "acc": 0.7}\n{"data": "cifar100", "acc": 0.9}', [0.7, 0.9]),
        ("Test: {'acc': 0.7}\nTrain: {'acc': 0.9}", [0.7, 0.9]),
        ("Zero-shot: {'acc': 0.3}\nFinal acc: 0.9", [0.9, 0.3]),
        ("acc: 0.1\nepoch 9 val acc: 0.7\nbest acc: 0.9", [0.1, 0.7, 0.9]),
        ("epoch 1 acc: 0.7, top-5 acc: 0.9", [0.7, 0.9]),
        ("fold 0 acc: 0.7\nfold 1 acc: 0.9", [0.7, 0.9]),
        ("9/9 - 1s - acc: 0.7 - val_acc: 0.1\n2/2 - 0s - acc: 0.9", [0.7, 0.9]),
        ("[3/3] acc: 100.00 (46.67)", [100, 46.67]),
        ("acc: 0.9 -> 0.7", [0.9, 0.7]),
        ("| acc | 0.9 | 0.7 |", [0.9, 0.7]),
        ("acc: 412/500 (82%)", [412, 0.824, 82]),
        ("acc=0,412", [0.412]),
        ("acc=1.5D-03", [0.0015]),
        ("acc=1.5×10^-3", [0.0015]),
        ("acc=1_234.5", [1234.5]),
        ("acc: 1.5 s\nacc: 250 ms", [0.25]),
        ("epoch 1 acc: 0.7\nepoch 2 acc: n/a", []),
        ('{"split": "near", "acc": 0.7}\n{"split": "far", "acc": 0.9}', [0.7, 0.9]),
        ("{'epoch': 1, 'fold': 0, 'acc': 0.7}\n{'epoch': 1, 'fold': 1, 'acc': 0.9}", [0.7, 0.9]),
        ('{"acc": 4, "lr": 0.1}\nepoch 1 acc=0.7', [0.7, 4]),
    ],
    ids=lambda each: str(each)[:40],
)
def test_other_output_gives_no_result_but_a_pattern_for_each_reading(output, readings):
    read = Read(output, ["acc"])
    assert "acc" not in {*read.results, *read.curves}
    assert read.choices("acc") == pytest.approx(readings)


def test_a_heading_holds_however_the_output_is_cut():
    lines = []
    stream = Stream(None, lines.append)
    for chunk in (b"Train:\n", b"  loss:", b" 1\n", b"Val:\r", b"\n  loss:", b" 2", b""):
        stream.receive(chunk)
    assert lines == ["Train:", "  loss: 1", "Val:", "  loss: 2"]


def test_only_a_pattern_with_a_line_break_sees_the_heading():
    output = "Train:\nloss=1\nVal:\nloss=2\nTest loss=3"
    patterns = {"a": r"Train:\nloss=(\S+)", "b": r"Val.*=(\S+)", "c": r"^Test[^\n]*=(\S+)"}
    assert Read(output, (), patterns).results == {"a": 1, "c": 3}


def test_a_name_that_was_not_asked_for_is_left_out_with_a_warning():
    read = Read('{"set": "a", "acc": 1, "n": 2}\n{"set": "b", "acc": 0}')
    assert (read.results, read.unclear) == ({"set": "b", "n": 2}, {})
    assert read.warnings == ["a result is left out, since it may be the wrong one: `acc`."]


@pytest.mark.parametrize(
    "line",
    [
        "{'loss': 0.5, 'epoch': 2, 'note': 'a', 'ok': True}",
        "{'loss': '0.5', 'epoch': 2.0}",
        "{'loss': np.float32(0.5), 'epoch': np.int64(2)}",
        "{'loss': tensor(0.5000, device='cuda:0'), 'epoch': 2}",
        "{'loss': Array(0.5, dtype=float32), 'epoch': 2}",
        '[2026-01-02 03:04:05,678][INFO] - {"loss": 0.5, "epoch": 2, "ok": true}',
        "Epoch 2: {'loss': 0.5}",
    ],
)
def test_a_dict_gives_all_its_numbers(line):
    assert Read(line).curves == {"loss": [(2, 0.5)]}


@pytest.mark.parametrize("line", ["{'loss': nan}", "loss=1\nloss=-nan(ind)"])
def test_nan_is_kept(line):
    assert math.isnan(Read(line, ["loss"]).results["loss"])


def test_a_heading_gives_its_step_to_the_lines_below_and_a_dict_hides_no_text():
    assert Read("Epoch 3/4\nloss 0.5 {'lr': 1}", ["loss"]).curves == {"loss": [(3, 0.5)]}


def test_a_script_s_settings_are_no_results():
    assert Read("config {'lr': 0.1, 'width': 8, 'acc': 0.5}", ["acc"]).results == {"acc": 0.5}


def test_a_pattern_takes_the_place_of_the_name_and_must_catch_a_number_last():
    output, patterns = '{"acc": 1}\nepoch 4, on dev: 88.5%', {"acc": r"on dev: (\S+)%"}
    assert Read(output, (), patterns).curves == {"acc": [(4, 88.5)]}
    assert "caught `n/a`" in Read(output + "\non dev: n/a%", (), patterns).unclear["acc"]
