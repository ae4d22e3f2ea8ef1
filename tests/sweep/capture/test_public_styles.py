"""Small scripts that take options and print in the manner of well-known public ones.

In each, the wanted result is 0.25 exactly if the switch arrived as false and the rate as 0.5.
"""

import pytest

START = """
import argparse, ast, sys
p = argparse.ArgumentParser()
p.add_argument("--lr", type=float, default=1)
{}
a = p.parse_args()
assert {}
for e, y in enumerate([0.9, a.lr / 2], 1):
    print(f{!r})
"""
BY_HAND = """
import ast, sys
given = dict(word[2:].split("=") for word in sys.argv[1:])
assert ast.literal_eval(given["compile"]) is False
for e, y in enumerate([0.9, float(given["lr"]) / 2]):
    print(f"step {e}: train loss 0.1000, val loss {y:.4f}\\niter {e}: loss 0.2000, time 31.02ms")
"""
ON = 'p.add_argument("--{}", action="store_true")'
STYLES = {
    "a word-level language model": (
        *("tied", ON, "valid_loss"),
        "| epoch {e:3d} | 200/ 2983 batches | loss 7.62\n| end of epoch {e:3d} | time: 40.12s | valid loss {y:5.2f} | valid ppl 254.69",
    ),
    "a graph convolution": (
        *("fastmode", 'p.add_argument("--{}", action="store_true", default=False)', "acc_val"),
        "Epoch: {e:04d} loss_train: 1.9501 acc_val: {y:.4f} time: 0.0312s",
    ),
    "single-file reinforcement learning": (
        *(
            "anneal-lr",
            'p.add_argument("--{}", type=lambda x: x == "True", default=True, nargs="?", const=True)',
            "episodic_return",
        ),
        "global_step={e * 512}, episodic_return=[{y}]\nSPS: 1200",
    ),
    "a variational autoencoder": (
        *("cuda", 'p.add_argument("--no-{0}", dest="{0}", action="store_false")', "test_set_loss"),
        "====> Epoch: {e} Average loss: 164.1742\n====> Test set loss: {y:.4f}",
    ),
    "a convolutional GAN": (
        *("dry-run", ON, "Loss_G"),
        "[{e}/25][0/782] Loss_D: 1.3 Loss_G: {y:.4f} D(x): 0.5 D(G(z)): 0.6 / 0.1",
    ),
    "a JAX example": (
        *("jit", 'p.add_argument("--{}", type=bool, default=True)', "test_accuracy"),
        "I0102 10:00:0{e}.1 1402 train.py:146] epoch:{e: 3d}, train_loss: 0.2, test_accuracy: {y:.2f}",
    ),
    "a policy gradient": (
        *("render", ON, "average_reward"),
        "Episode {e}0\tLast reward: 26.00\tAverage reward: {y:.2f}",
    ),
    "super-resolution": (
        *("mps", ON, "PSNR"),
        "===> Epoch[{e}](1/50): Loss: 0.2\n===> Avg. PSNR: {y:.4f} dB",
    ),
    "a vision transformer": (
        *(
            "model-ema",
            'p.add_argument("--{0}", action="store_true", default=True); p.add_argument("--no-{0}", action="store_false", dest="model_ema")',
            "Acc@1",
        ),
        "Test: [0/40] eta: 0:00:0{e} acc1: 81.2500 (79.1000)\n* Acc@1 {y:.3f} Acc@5 0.900 loss 1.200",
    ),
    "a classifier's tutorial": (
        *("shuffle", 'p.add_argument("--{}", type=int, default=1)', "accuracy"),
        "Training Results, Epoch {e}:\n Accuracy: 99.0%\n\nValidation Results, Epoch {e}:\n Accuracy: {y}%",
    ),
}


@pytest.mark.parametrize("style", STYLES)
def test_it_gives_the_right_value_or_offers_it(bench, style):
    switch, option, name, lines = STYLES[style]
    bench.lab.write(
        "a.py", START.format(option.format(switch), f"not a.{switch.replace('-', '_')}", lines)
    )
    outcome = bench.run(("python", "a.py"), {"lr": 0.5, switch: False}, names=(name,))
    assert (bench.ended.mismatch, bench.ended.warnings) == (None, ()), bench.output
    if style == "a classifier's tutorial":  # its two lines differ only in their headings
        assert name not in outcome.results
        assert "# 0.25, in: Validation" in bench.ended.reading["unclear"][name]
    else:
        assert outcome.results == {name: 0.25}


def test_so_does_a_small_gpt_that_reads_its_arguments_by_hand(bench):
    bench.lab.write("a.py", BY_HAND)
    command, params = ("python", "a.py", "--{name=value}"), {"lr": 0.5, "compile": False}
    assert bench.run(command, params, names=("val_loss",)).results == {"val_loss": 0.25}
