"""Programs under `sweep run`, with the real Ray and MLflow."""

import json
import signal

import pytest

import sweep

REPORTING = """
import json, os, sys
case, folder = sys.argv[2].removeprefix("--case="), sys.argv[1]
attempt = len(os.listdir(folder))
open(f"{folder}/attempt-{attempt}", "w").close()
for epoch in range(1, 3 + attempt):
    for mode in ("train", "test"):
        print(json.dumps({"loss": 10 * attempt + epoch, "mode": mode, "epoch": epoch}))
sys.stdout.buffer.write(b"caf\\xe9\\n")
print(json.dumps({
    "threads": [os.environ[f"{name}_NUM_THREADS"] for name in ("OMP", "MKL", "NUMBA")],
    "gpus": os.environ["CUDA_VISIBLE_DEVICES"],
    "ray": [name for name in os.environ if name.startswith("RAY_")],
}))
if case == "broken" or (case == "flaky" and not attempt):
    raise ValueError("no such layer")
"""


@pytest.mark.slow
def test_programs_finish_fail_and_are_retried_with_their_curves_and_output(lab):
    lab.write("train.py", REPORTING)
    lab.write(
        "s.yaml",
        """
        command: python train.py {dir}
        grid: {case: [sound, flaky, broken]}
        resources: {cpu: 2, gpu: 0}
        retries: 1
        """,
    )
    gpus = {"RAY_OVERRIDE_RESOURCES": json.dumps({"CPU": 2, "GPU": 2})}
    ended = lab.run("run", "s.yaml", code=1, CUDA_VISIBLE_DEVICES="4,5", **gpus)
    assert "exited with code 1: ValueError: no such layer" in ended.stderr
    (failure,) = lab.json("status", "s")["failures"]
    assert 'train.py", line 15' in failure["traceback"]
    assert "sweep/worker" not in failure["traceback"]

    table = sweep.runs("s").set_index("case")
    assert table["status"].tolist() == ["finished", "finished", "failed"]
    assert table["test/loss"].tolist()[:2] == [2, 13]
    assert table.loc["sound", ["threads", "gpus", "ray"]].tolist() == [["2"] * 3, "", []]
    runs = {run.data.params["case"]: run for run in lab.mlflow_runs()}
    for case in ("flaky", "broken"):
        assert lab.curve(runs[case], "train/loss") == [(1, 1), (2, 2), (3, 13)]
    assert b"caf\xe9\n" in lab.artifact(runs["sound"], "output.log").read_bytes()


@pytest.mark.slow
def test_a_timeout_and_an_interrupt_end_all_that_a_program_spawned(lab, family):
    lab.write(
        "s.yaml",
        """
        command: [sh, -c, 'echo "$CUDA_VISIBLE_DEVICES" >> "$LAB/gpus"; python family.py {ending}']
        grid: {ending: [timeout, interrupt]}
        resources: {cpu: 2, gpu: 1}
        timeout: 5
        """,
    )
    gpus = {"RAY_OVERRIDE_RESOURCES": json.dumps({"CPU": 2, "GPU": 2})}
    driver = lab.start("run", "s.yaml", CUDA_VISIBLE_DEVICES="4,5", **gpus)
    lab.wait_until(lambda: family.has_started("interrupt"))
    assert family.living("timeout") == []
    assert len(family.living("interrupt")) == 3
    driver.send_signal(signal.SIGINT)
    _, stderr = driver.communicate(timeout=600)
    assert driver.returncode == 130
    assert family.living("interrupt") == []
    assert "Timed out after 5 s" in stderr
    assert set((lab.folder / "gpus").read_text().splitlines()) <= {"4", "5"}
