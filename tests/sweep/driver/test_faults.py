"""Faults on one machine. Those of nodes and servers are in tests/cluster."""

import shutil
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import sweep
from benchmarks.kills import survey
from sweep.worker.processes import is_alive
from tests.conftest import lacking

pytestmark = pytest.mark.slow

# Trial 0 runs through. The others wait at step 2, with a checkpoint behind them.
STUDY = """
    import os, time
    from pathlib import Path

    def train(params, trial):
        os.chdir(os.environ["LAB"])
        name, n = params["name"], params["n"]
        with open(f"starts-{name}", "a") as starts:
            starts.write(f"{n}\\n")
        state = trial.restore() or {"step": 0, "total": n}
        for step in range(state["step"], 4):
            trial.log(step, {"total": state["total"]})
            while n and step == 2 and not Path(f"open-{name}").exists():
                Path(f"waiting-{name}-{n}").touch()
                time.sleep(0.05)
            state = {"step": step + 1, "total": state["total"] + step, "pad": bytes(50_000)}
            trial.save(state)
        return {"total": state["total"]}
"""


def command(name):
    return "run", "s.yaml", "--local", "--set", f"name={name}", "--set", f"fixed.name={name}"


def both_wait(lab, name):
    return len(list(lab.folder.glob(f"waiting-{name}-*"))) == 2


def assert_undisturbed(lab, name):
    assert sweep.runs(name)["total"].tolist() == [n + 0 + 1 + 2 + 3 for n in range(3)]
    runs = sorted(lab.mlflow_runs(name), key=lambda run: run.data.params["n"])
    assert [run.info.status for run in runs] == ["FINISHED"] * 3
    for n, run in enumerate(runs):
        assert lab.curve(run, "total") == [(0, n), (1, n), (2, n + 1), (3, n + 3)]
        assert run.data.metrics["total"] == n + 6
    assert Counter((lab.folder / f"starts-{name}").read_text().split())["0"] == 1


def test_kills_at_random_moments_change_no_run_and_repeat_no_trial(tmp_path):
    found = survey(tmp_path, kills=3, trials=8, seed=1, options=["--local"])
    assert (found["kills"], found["points"]) == (3, 8 * 21)
    assert (found["differing"], found["repeated"]) == (0, 0)


def test_two_sweeps_in_one_store_outlast_deletions_and_torn_files(lab):
    lab.sweep("grid: {n: [0, 1, 2]}\nretries: 0", STUDY)
    deleted, torn = lab.start(*command("deleted")), lab.start(*command("torn"))
    lab.wait_until(lambda: both_wait(lab, "deleted") and both_wait(lab, "torn"))
    lab.wait_until(lambda: len(lab.mlflow_runs("deleted")) == 3)

    runs = lab.mlflow_runs("deleted")
    lab.mlflow().delete_experiment(runs[0].info.experiment_id)
    lab.write("open-deleted", "")
    _, stderr = deleted.communicate(timeout=600)
    assert deleted.returncode == 0, stderr
    assert_undisturbed(lab, "deleted")
    assert {r.info.run_id for r in lab.mlflow_runs("deleted")} == {r.info.run_id for r in runs}

    started = psutil.Process(torn.pid).children(recursive=True)
    torn.kill()
    lab.wait_until(lambda: not any(is_alive(process.pid) for process in started))
    folder = lab.home / "sweeps/torn"
    with (folder / "journal.jsonl").open("a") as journal:
        journal.write('{"event":"finished","results":{"tot')
    _, halved, interrupted = (folder / "trials" / key for key in sweep.runs("torn")["trial"])
    content = (halved / "checkpoint.zip").read_bytes()
    (halved / "checkpoint.zip").write_bytes(content[: len(content) // 2])
    (interrupted / ".checkpoint.zip.1.partial").write_bytes(content[:100])
    lab.write("open-torn", "")
    lab.run(*command("torn"))
    assert_undisturbed(lab, "torn")
    assert "starts again from the beginning" in (halved / "output.log").read_text()
    assert not list(interrupted.glob("*.partial"))


@pytest.fixture
def small_disk(lab):
    """The store on 32 MB that only `lab`'s commands see, and that store's path from here."""
    lab.home.mkdir()
    script = 'mount -t tmpfs -o size=32m none "$0" && echo mounted && cat'
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        lacking("unshare and nsenter")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script, lab.home], **pipes) as holder:
        if not holder.stdout.readline():
            lacking("user namespaces")
        target = ["--target", str(holder.pid), "--preserve-credentials", f"--wd={lab.folder}"]
        lab.wrapper = ["nsenter", "--user", "--mount", *target]
        yield Path(f"/proc/{holder.pid}/root{lab.home}")


def test_a_full_disk_stops_the_sweep_and_fails_no_trial(lab, small_disk):
    lab.sweep("grid: {n: [0, 1, 2]}\nretries: 0", STUDY)
    driver = lab.start(*command("full"))
    # An unfinished draft of the database would be deleted, and so make room again.
    lab.wait_until(lambda: both_wait(lab, "full") and (small_disk / "mlflow.db").exists())
    with (small_disk / "ballast").open("wb", buffering=0) as ballast, suppress(OSError):
        while ballast.write(bytes(4096)):
            pass
    lab.write("open-full", "")
    _, while_running = driver.communicate(timeout=600)
    assert driver.returncode == 1
    for stderr in (while_running, lab.run(*command("full"), code=1).stderr):
        error = stderr.partition("Error: ")[2]
        assert all(words in error for words in ("full", str(lab.home), "Nothing is lost")), stderr
        assert "Traceback" not in stderr

    (small_disk / "ballast").unlink()
    lab.run(*command("full"))
    shutil.copytree(small_disk, lab.home, dirs_exist_ok=True)
    assert_undisturbed(lab, "full")
    assert '"event":"failed"' not in (lab.home / "sweeps/full/journal.jsonl").read_text()
