import json
from pathlib import Path

import pytest

import analysis
import sweep

STUDY = """
    from dataclasses import dataclass
    from pathlib import Path
    import analysis
    from sweep.study import DataInfo

    @dataclass
    class Params:
        arm: str
        depth: int = 1

    def describe_data(params):
        return DataInfo(Path("data.txt").read_text(), note="The data are invented.")

    def train(params: Params, trial):
        with open("calls.txt", "a") as calls:
            calls.write("x")
        (trial.dir / "word").write_text(f"word-of-{params.arm}")
        return {"score": trial.seed % 10}

    def report(runs, files):
        words = sorted({(files(key) / "word").read_text() for key in runs["trial"]})
        return [analysis.Section("Words", " and ".join(words))]
"""
FILE = "samples: 2\ngrid: {arm: [a, b]}\nanalysis: {compare: arm, outcomes: [score]}"
FILE += "\nshared: calls.txt"


def test_it_is_extended_over_a_change_of_code_and_data_only_if_asked(lab, capsys):
    lab.sweep(FILE, STUDY)
    lab.write("data.txt", "first")
    first = sweep.run("s.yaml")
    assert "Warning" not in capsys.readouterr().err
    assert Path.cwd() == lab.folder
    report = (lab.home / "sweeps/s/report/report.html").read_text()
    assert "word-of-a and word-of-b" in report
    assert "The data are invented." in report

    lab.sweep(FILE, STUDY.replace("depth: int = 1", "depth: int = 2"))
    lab.write("data.txt", "second")
    with pytest.raises(sweep.InputError, match=r"study\.py and the data that `describe_data`"):
        sweep.run("s.yaml", {"samples": 3})
    second = sweep.run("s.yaml", {"samples": 3}, local=True, keep_finished=True)
    assert "4 trials had other defaults (depth)" in capsys.readouterr().err
    assert "With --keep-finished" in (lab.home / "sweeps/s/report/report.html").read_text()
    assert second[:4].equals(first)
    assert second["depth"].tolist() == [1, 1, 1, 1, 2, 2]
    assert (lab.folder / "calls.txt").read_text() == "x" * 6
    tags = [run.data.tags for run in lab.mlflow_runs()]
    assert sorted(tag["sweep.data"] for tag in tags) == ["first"] * 4 + ["second"] * 2
    assert len({tag["sweep.code"] for tag in tags}) == 2

    # An export, and the report's own table, carry the note with them.
    lab.call("export", "s", "--out", "runs.csv")
    for out, table in enumerate(["runs.csv", "store/sweeps/s/report/runs.csv"]):
        lab.call("analyze", table, "--out", str(out))
        for file in ("report.html", "tables/results.md", "tables/results.tex"):
            assert "The data are invented." in (lab.folder / str(out) / file).read_text()


def test_bad_input_raises(lab):
    with pytest.raises(sweep.InputError, match="Did you mean `samples`"):
        sweep.run("demo", {"sample": 3})
    with pytest.raises(sweep.InputError, match="no sweep yet"):
        sweep.runs("demo")
    with pytest.raises(analysis.InputError, match="--local uses no cluster"):
        sweep.run("demo", local=True, address="auto")
    assert sweep.InputError is analysis.InputError


@pytest.mark.slow
def test_a_script_keeps_its_own_analysis_module_and_gets_its_share_of_gpus(lab):
    study = """
        import os, time
        GPU_SHARE = 0.5
        def train(params, trial):
            while len(os.listdir("here")) < 4:  # all four must run at once
                open(f"here/{trial.seed}", "w").close()
                time.sleep(0.05)
            torch = __import__("torch")  # unseen, or else these false cards would be tried
            return {"card": os.environ["CUDA_VISIBLE_DEVICES"], "threads": torch.get_num_threads()}
    """
    lab.sweep(
        "samples: 4\nresources: {cpu: 2}\nshared: here\nanalysis: {outcomes: [threads]}", study
    )
    lab.write("analysis.py", "OWNER = 'user'")
    script = """
        import analysis, sweep
        runs = sweep.run("s.yaml")
        import analysis as again
        print(again.OWNER, sorted(runs["card"]), set(runs["threads"]), set(runs["run.device"]))
    """
    lab.write("script.py", script)
    declared = json.dumps({"CPU": 16, "GPU": 2})
    done = lab.run(
        program=["script.py"], RAY_OVERRIDE_RESOURCES=declared, CUDA_VISIBLE_DEVICES="98,99"
    )
    assert "Running 4 at a time, each on 2 CPU and 0.5 GPU" in done.stderr
    assert done.stdout.splitlines()[-1] == "user ['98', '98', '99', '99'] {2} {'cpu'}"
