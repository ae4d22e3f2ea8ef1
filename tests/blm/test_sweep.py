"""The study through the command line. tests/manual runs it on Ray."""

import pytest

from tests.sweep.conftest import lab  # noqa: F401

SMALL = ["fixed.data=generated", "fixed.max_items=2", "fixed.epochs=2", "samples=2"]
SMALL += ["grid.variant=[basic]", "grid.beta=[1, 32]", "grid.z=[3]"]


def settings(*pairs):
    return [part for pair in pairs for part in ("--set", pair)]


def test_a_missing_model_is_refused_before_any_trial(lab):  # noqa: F811
    message = lab.refusal("run", "blm-grid", *settings(*SMALL, "fixed.encoder=./absent"))
    assert "./absent is not a folder with a config.json" in message
    assert not list(lab.home.glob("sweeps/*/trials/*"))


@pytest.mark.parametrize(
    ("name", "trials"), [("demo", 16), ("grid", 81), ("paper", 108), ("vib-vs-ff", 80)]
)
def test_a_bundled_sweep_plans_without_data_or_models(lab, name, trials):  # noqa: F811
    assert len(lab.json("plan", f"blm-{name}")) == trials
