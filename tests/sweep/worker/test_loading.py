import pytest

from sweep.worker.loading import load_study

DATACLASS = """
    from __future__ import annotations
    from dataclasses import dataclass, field
    from typing import Literal

    @dataclass
    class Params:
        arch: Literal["FA", "OC"]
        dropout: float = 0.1
        sizes: list[int] = field(default_factory=lambda: [1, 2])

        def __post_init__(self):
            if self.dropout >= 1:
                raise ValueError("dropout must be below 1")

    def train(params: Params, trial): ...
"""
MODEL = """
    from typing import Literal
    from pydantic import BaseModel, Field

    class Params(BaseModel):
        arch: Literal["FA", "OC"]
        dropout: float = Field(0.1, lt=1)
        sizes: list[int] = [1, 2]

    def train(params: Params, trial): ...
"""


@pytest.mark.parametrize("study", [DATACLASS, MODEL], ids=["dataclass", "pydantic"])
class TestTypedParameters:
    @pytest.mark.parametrize(
        ("text", "cause"),
        [
            ("fixed: {arch: FA}\ngrid: {droput: [0]}", "line 3: grid.droput: unknown parameter"),
            ("fixed: {arch: FA, droput: 0}", "Did you mean `dropout`?"),
            ("grid: {arch: [FA, OC, XX]}", "grid.arch: this should be 'FA' or 'OC'"),
            ("fixed: {dropout: 0.2}", "fixed.arch: this is required"),
            ("fixed: {arch: FA, dropout: false}", "a number, not false"),
            ("fixed: {arch: FA}\ngrid: {dropout: [0, 0.5, 1]}", "dropout"),
        ],
    )
    def test_every_trial_is_checked(self, lab, study, text, cause):
        lab.sweep(text, study)
        assert cause in lab.refusal("run", "s.yaml")

    def test_defaults_are_shown_but_are_no_part_of_the_key(self, lab, study):
        lab.sweep("fixed: {arch: FA}", study)
        before = lab.json("plan", "s.yaml")
        lab.sweep("fixed: {arch: FA}", study.replace("0.1", "0.3"))
        assert lab.json("plan", "s.yaml") == before
        assert "defaults: dropout=0.3, sizes=[1, 2]" in lab.call("plan", "s.yaml").stdout


@pytest.mark.parametrize(
    ("written", "code", "cause"),
    [
        ("agnets", "", "Did you mean `agents`?"),
        ("absent.py:train", "", "there is no file"),
        ("absent.module:train", "", "No module named 'absent'"),
        ("study.py:trian", "def train(p, t): ...", "Did you mean `train`?"),
        ("study.py:train", "def train(p): ...", "must take two arguments"),
        ("study.py:train", "\nimport not_installed", "study.py, line 2"),
        ("study.py:train", "def train(:", "SyntaxError"),
        ("study.py:train", "raise SystemExit(0)", '__name__ == "__main__"'),
        ("study.py:train", "def train(p, t): ...\ndef resolve(p): 1 / 0", "ZeroDivisionError"),
        ("study.py:train", "def train(p, t): ...\ndef resolve(p): ...", "must return"),
        ("study.py:train", "def train(p, t): ...\ndef measure(a, b, c): ...", "another name"),
        ("study.py:train", "def train(p, t): ...\nGPU_SHARE = 'half'", "GPU_SHARE"),
        ("study.py:train", "def train(p, t): ...\nGPU_MEMORY = '2 GB'", "GPU_MEMORY"),
    ],
)
def test_a_study_that_cannot_be_used_is_refused(lab, written, code, cause):
    (lab.folder / "study.py").write_text(code)
    lab.write("s.yaml", f"study: {written}")
    assert cause in lab.refusal("run", "s.yaml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("grid: {stages: [[{rate: 1}], [{rat: 2}]]}", "stages.0.rat: unknown parameter `rat`. Did"),
        ("fixed: {stages: [{rate: true}]}", "a number, not true"),
        ("random: {depth: {low: 1, high: 9}}", "add `integer: true`"),
        ("fixed: {depth: 13}", "refuses these parameters: KeyError: 13 ("),
    ],
)
def test_parameters_are_checked_at_every_depth(lab, text, cause):
    study = """
        from dataclasses import dataclass

        @dataclass
        class Stage:
            rate: float | None = None

        @dataclass
        class Params:
            stages: tuple[Stage, ...] = ()
            depth: int = 1

            def __post_init__(self):
                {1: "known"}[self.depth]

        def train(params: Params, trial): ...
    """
    lab.sweep(text, study)
    assert cause in lab.refusal("plan", "s.yaml")


def test_resolve_settles_values_before_they_are_hashed(lab):
    study = """
        from pathlib import Path
        print("chatter that must not spoil the JSON")
        def resolve(params):
            return {"corpus": "real" if Path("real.txt").exists() else "generated"}
        def train(params, trial): ...
    """
    lab.write("project/study.py", study)
    lab.write("project/s.yaml", "study: study.py:train\nfixed: {corpus: auto}")
    (before,) = lab.json("plan", "project/s.yaml")
    lab.write("project/real.txt", "beside the sweep file, not in the current folder")
    (after,) = lab.json("plan", "project/s.yaml")
    assert (before["params"], after["params"]) == ({"corpus": "generated"}, {"corpus": "real"})
    assert before["trial"] != after["trial"]


def test_a_module_of_a_package_beside_the_sweep_file_is_a_study(lab):
    lab.write("mine/__init__.py", "")
    lab.write("mine/model.py", "def fit(params, trial): ...")
    lab.write("s.yaml", "study: mine.model:fit\nsamples: 2")
    assert len(lab.json("plan", "s.yaml")) == 2


def test_the_code_version_follows_what_the_study_imports_and_nothing_else(lab):
    def version():
        return load_study("study.py:train", lab.folder).version()

    lab.write("study.py", "def train(params, trial):\n    import json, layers")
    lab.write("layers.py", "WIDTH = 1")
    first = version()
    lab.write("plots.py", "UNRELATED = 1")
    lab.write("json/output.py", "UNRELATED = 1")
    assert version() == first
    lab.write("layers.py", "WIDTH = 2")
    assert version() != first
