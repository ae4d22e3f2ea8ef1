import signal
from collections import Counter

import psutil
import pytest

import sweep
from sweep.worker.processes import is_alive

pytestmark = pytest.mark.slow

# Draws 0 and 1 run through. The others stop at each gate in turn, between a point and its save.
STUDY = """
    import os, time
    from pathlib import Path

    def train(params, trial):
        os.chdir(os.environ["LAB"])
        state = trial.restore() or {"step": 0, "total": 0}
        for step in range(state["step"], 4):
            with open("steps", "a") as steps:
                steps.write(f"{params['n']} {step}\\n")
            trial.log(step, {"step": step, "pid": os.getpid()})
            while params["n"] >= 2 and step and not Path(f"open-{step}").exists():
                time.sleep(0.05)
            state = {"step": step + 1, "total": state["total"] + step}
            trial.save(state)
        return {"total": state["total"]}
"""


def waiting_at(lab, step):
    """The runs that MLflow shows as running, once two have a curve that reaches `step`."""
    runs = [run for run in lab.mlflow_runs() if run.info.status == "RUNNING"]
    return runs if [run.data.metrics.get("curve/step") for run in runs] == [step] * 2 else None


def test_a_sweep_survives_kill_9_ctrl_c_and_sigterm(lab):
    lab.sweep("grid: {n: [0, 1, 2, 3, 4]}", STUDY)
    first_pids = {}
    for step, number in enumerate([signal.SIGKILL, signal.SIGINT, signal.SIGTERM], start=1):
        driver = lab.start("run", "s.yaml")
        for run in lab.wait_until(lambda step=step: waiting_at(lab, step)):
            first_pids[run.info.run_id, step] = run.data.metrics["curve/pid"]
        assert lab.json("status", "s")["counts"]["running"] == 2
        assert f"process {driver.pid}" in lab.refusal("run", "s.yaml")
        started = psutil.Process(driver.pid).children(recursive=True)
        assert len(started) > 4

        driver.send_signal(number)
        _, stderr = driver.communicate(timeout=120)
        lab.wait_until(lambda started=started: not any(is_alive(p.pid) for p in started))
        counts = lab.json("status", "s")["counts"]
        assert (counts["finished"], counts["running"], counts["pending"]) == (2, 0, 3)
        if number != signal.SIGKILL:
            assert driver.returncode == 130
            assert "Traceback" not in stderr
            statuses = Counter(run.info.status for run in lab.mlflow_runs())
            assert statuses == {"FINISHED": 2, "KILLED": 2}
        lab.write(f"open-{step}", "")

    lab.run("run", "s.yaml", "--local")  # which goes on from what Ray has left
    table = sweep.runs("s")
    assert table["total"].tolist() == [0 + 1 + 2 + 3] * 5
    # Only a step that was in progress is done again.
    again = {f"{n} {step}" for n in (2, 3) for step in (1, 2, 3)}
    steps = Counter((lab.folder / "steps").read_text().splitlines())
    every = [f"{n} {step}" for n in range(5) for step in range(4)]
    assert steps == {step: 2 if step in again else 1 for step in every}

    runs = {run.info.run_id: run for run in lab.mlflow_runs()}
    assert sorted(run.data.tags["sweep.trial"] for run in runs.values()) == sorted(table["trial"])
    for run in runs.values():
        assert run.info.status == "FINISHED"
        assert lab.curve(run, "step") == [(0, 0), (1, 1), (2, 2), (3, 3)]
    for (run_id, step), pid in first_pids.items():
        assert [value for at, value in lab.curve(runs[run_id], "pid") if at == step] == [pid]


def test_a_trial_edited_out_after_a_kill_is_not_left_running(lab):
    lab.sweep("grid: {n: [2, 3]}", STUDY)
    driver = lab.start("run", "s.yaml", "--local")
    lab.wait_until(lambda: waiting_at(lab, 1))
    driver.kill()
    driver.wait()
    lab.run("run", "s.yaml", "--local", "--set", "grid.n=[0]")
    statuses = {run.data.params["n"]: run.info.status for run in lab.mlflow_runs()}
    assert statuses == {"0": "FINISHED", "2": "KILLED", "3": "KILLED"}
    assert sweep.runs("s")["n"].tolist() == [0]


EVERY_POLICY = """
    samples: 6
    fixed: {epochs: 3}
    grid: {arm: [a, b]}
    random: {x: {low: 0, high: 1}}
    objective: {metric: y, goal: maximize}
    pruning: {method: halving, after: 1}
    confirm: {samples: 16}
    stop: {outcome: y, looks: 4}
    extend_on: epochs
    analysis: {compare: arm}
"""
HELD = """
    import os, random, time
    from pathlib import Path

    def train(params, trial):
        os.chdir(os.environ["LAB"])
        y = params["x"] + (params["arm"] == "b") * (2 + random.Random(trial.seed).random())
        for epoch in range((trial.restore() or 0) + 1, params["epochs"] + 1):
            trial.log(epoch, {"y": y})
            trial.save(epoch)
            with open("epochs", "a") as epochs:
                print(epoch, file=epochs)
            while Path(f"hold-{epoch}").exists() or Path(f"hold-{trial.seed}").exists():
                Path("held").touch()
                time.sleep(0.05)
        return {"y": y}
"""


def test_every_policy_survives_a_kill(lab):
    def killed(hold, *more):
        lab.write(hold, "")
        driver = lab.start("run", "s.yaml", "--local", *more)
        lab.wait_until((lab.folder / "held").exists)
        family = psutil.Process(driver.pid).children(recursive=True)
        driver.kill()
        lab.wait_until(lambda: not any(is_alive(process.pid) for process in family))
        for name in (hold, "held"):
            (lab.folder / name).unlink()

    lab.sweep(EVERY_POLICY, HELD)
    killed("hold-2")
    seed = sweep.runs("s").query("stage == 'confirm' and draw == 2")["seed"].iloc[0]
    killed(f"hold-{seed}")
    chosen = sweep.runs("s")["trial"].tolist()
    lab.run("run", "s.yaml", "--local")
    runs = sweep.runs("s")
    assert runs["trial"].tolist() == chosen
    assert set(runs.query("status == 'pruned'")["stage"]) == {"search"}
    assert lab.json("status", "s")["stopped"] in [{"reason": "better", "draws": n} for n in (4, 8)]

    longer = [
        "--set=fixed.epochs=5",
        "--set=pruning=false",
        "--set=confirm=false",
        "--set=stop=null",
    ]
    lab.write("epochs", "")
    killed("hold-4", *longer)
    lab.write("hold-5", "")
    lab.run("run", "s.yaml", "--local", *longer, "--set=time_budget=8s")
    assert lab.json("status", "s")["stopped"] == {"reason": "time_budget", "draws": 0}
    (lab.folder / "hold-5").unlink()
    lab.run("run", "s.yaml", "--local", *longer)
    epochs = Counter((lab.folder / "epochs").read_text().split())
    assert epochs["1"] == (runs["status"] == "pruned").sum()
    assert sweep.curves("s")["step"].tolist() == [1, 2, 3, 4, 5] * 12
