"""Starting, sharing and ending MPS, and stopping one of its clients."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from sweep.worker import mps
from sweep.worker.cards import Gpus
from sweep.worker.reports import Placed
from tests.sweep.bench import Bench

WAITS = """
    import os, time, client
    def train(params, trial):
        is_client = client.connect()
        trial.log(0, {"pid": os.getpid()})
        time.sleep(params.get("seconds", 0))
        return {"is_client": is_client}
"""
PROGRAM = """
    import json, os, time, client
    client.connect()
    print(json.dumps({"step": 0, "pid": os.getpid()}))
    time.sleep(600)
"""


@pytest.fixture
def bench(lab, nvidia, tmp_path_factory):
    bench = Bench(lab, tmp_path_factory.mktemp("node"), Gpus(0.5))
    yield bench
    bench.worker.close()


def test_a_nodes_workers_share_one_which_ends_with_the_last_and_can_start_again(
    lab, nvidia, tmp_path, monkeypatch
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    with ExitStack() as first:
        one = mps.join(os.environ, tmp_path, "2", first)
        with ExitStack() as second:
            assert mps.join(os.environ, tmp_path, "3", second) == one
        assert Path(one.pipes).stat().st_mode & 0o777 == 0o700
        assert (nvidia.log, len(nvidia.daemons())) == (["start all"], 1)
    lab.wait_until(lambda: not Path(one.pipes).exists())
    assert (nvidia.log, nvidia.daemons()) == (["start all", "quit"], [])
    with ExitStack() as third:
        assert mps.join(os.environ, tmp_path, "2", third).is_up()
        mps.join(os.environ, tmp_path, "MIG-0def", third)
        assert nvidia.log[2:] == ["start all", "start MIG-0def"]
    nvidia.wait_for_the_end()


def test_the_keeper_kills_a_daemon_that_does_not_quit(nvidia, tmp_path, monkeypatch):
    (nvidia.folder / "deaf").touch()
    (pipes := tmp_path / "pipes").mkdir()
    monkeypatch.setenv(mps.PIPES, str(pipes))
    nvidia.start_the_users()
    monkeypatch.setattr(mps, "_SECONDS", 0.5)
    monkeypatch.setattr(os, "fork", lambda: 0)
    monkeypatch.setattr("sys.argv", ["", str(nvidia.folder / mps.CONTROL), str(pipes)])
    mps.keep()
    nvidia.wait_for_the_end()
    assert not pipes.exists()


def test_one_that_does_not_start_is_reported_and_the_trial_runs(bench, nvidia):
    (nvidia.folder / "broken").touch()
    assert bench.call(WAITS, sharing="with MPS").results == {"is_client": False}
    assert Placed(False, "it did not start (No luck)") in bench.reports


def test_the_users_own_is_used_and_left_running_until_the_sweep_goes_without(bench, nvidia):
    nvidia.start_the_users()
    assert bench.call(WAITS, sharing="with MPS").results == {"is_client": True}
    assert bench.call(WAITS, sharing="without MPS").results == {"is_client": False}
    bench.worker.close()
    assert (nvidia.log, len(nvidia.daemons())) == (["start all"], 1)


def test_a_trial_leaves_the_card_before_any_signal_and_its_neighbour_stays(lab, bench, nvidia):
    lab.write("study.py", WAITS)
    lab.write("program.py", PROGRAM)
    nvidia.start_the_users()
    lab.write(nvidia.folder / f"default/clients/{os.getpid()}", "")
    expected = ["start all"]
    for study, verdict, outcome in [
        ("study.py:train", "stop", "interrupted"),
        (("python", "program.py"), "prune", "pruned"),
        ("study.py:train", None, "timeout"),
    ]:
        bench.begin(study, {"seconds": 600}, timeout=None if verdict else 1, sharing="with MPS")
        bench.until(lambda: bench.points)
        if verdict:
            bench.attempt.obey(verdict)
        assert getattr(ended := bench.end(), "cause", ended) == outcome
        pid = int(bench.points[0][1]["pid"])
        expected += [f"terminate 77 {pid}", f"signal {pid}"]
    bench.begin("study.py:train", {"seconds": 600}, sharing="with MPS")
    bench.until(lambda: bench.points)
    bench.worker.close()
    bench.attempt.close()
    assert nvidia.log[:8] == [*expected, f"terminate 77 {bench.points[0][1]['pid']:.0f}"]
