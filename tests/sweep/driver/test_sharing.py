"""Sweeps on declared cards, with stand-ins for NVIDIA's programs."""

import json

import pytest

import sweep
from sweep.backend.resources import Allotment, Node
from sweep.driver.sharing import Sharing
from sweep.worker import cards, mps
from sweep.worker.processes import is_alive
from sweep.worker.reports import CardUsed, Ended, Fault, Placed, Success

ILLEGAL = "AcceleratorError: CUDA error: an illegal memory access was encountered"
FALLS = f"""
    import client
    def train(params, trial):
        if client.connect() or params["is_culprit"]:
            raise RuntimeError("{ILLEGAL}")
"""
IS_WATCHED = """
    import os, time
    def train(params, trial):
        while os.path.getsize(f"{os.environ['LAB']}/asked") < 3:  # nvidia-smi runs twice a look
            time.sleep(0.01)
"""
HOLDS = """
    import os, time, client
    def train(params, trial):
        name = f"{os.getpid()} {os.environ['CUDA_VISIBLE_DEVICES']} {client.connect()}"
        open(f"{os.environ['LAB']}/running/{name}", "w").close()
        time.sleep(600)
"""


def sharing(gpu, trials, node):
    made = Sharing(Allotment(1, gpu, 0))
    made.trials, made.nodes = trials, [node]
    return made


def cause(made, key, error=ILLEGAL, own="own"):
    return made.review(key, [Ended(Fault(error, "", own))])[0].outcome.cause


@pytest.mark.parametrize(
    ("gpu", "trials", "node", "expected"),
    [
        (0.25, 5, Node(8, 4), "with MPS"),
        (0.25, 4, Node(8, 4), None),
        (0.25, 50, Node(4, 4), None),
        (1, 50, Node(8, 4), "watched"),
        (1, 4, Node(8, 4), None),
        (0, 50, Node(8, 4), None),
    ],
)
def test_mps_is_only_for_trials_that_will_share_a_card(gpu, trials, node, expected):
    assert sharing(gpu, trials, node).for_next_job() == expected


def test_trials_that_fall_together_count_once_and_the_third_time_ends_mps():
    made = sharing(0.25, 9, Node(4, 1))
    for _ in range(3):
        assert made.for_next_job() == "with MPS"
        for key in "abcd":
            made.review(key, [Placed(True)])
        assert [cause(made, key) for key in "abcd"] == ["neighbour"] * 4
    assert made.for_next_job() == "without MPS"


@pytest.mark.parametrize(
    ("is_under_mps", "error", "own"),
    [
        (False, ILLEGAL, "own"),
        (True, "KeyError: 'lr'", "own"),
        (True, "CUDA error: out of memory", "own"),
        (True, "CUDA error: MPS client has been terminated", "timeout"),
    ],
)
def test_any_other_failure_is_the_trials_own(is_under_mps, error, own):
    made = sharing(0.25, 9, Node(4, 1))
    made.review("a", [Placed(is_under_mps)])
    assert cause(made, "a", error, own) == own


@pytest.mark.parametrize(
    ("peaks", "cores", "advice"),
    [([0.05, 0.19] * 5, 16, "{gpu: 0.25}"), ([0.05, 0.5], 16, ""), ([0.05], 1, ""), ([0], 16, "")],
    ids=["small", "one is large", "no core to spare", "the card was not used"],
)
def test_sharing_is_advised_once_if_the_largest_trial_leaves_room(capsys, peaks, cores, advice):
    made = sharing(1, 20, Node(cores, 1))
    for peak in peaks:
        made.review("a", [CardUsed(peak), Ended(Success({}))])
    made.advise()
    said = capsys.readouterr().err
    assert (said.count("\n"), advice in said) == (bool(advice), True)


@pytest.mark.usefixtures("trials_alone")
class TestWithoutRay:
    def test_falls_use_no_retry_and_only_the_culprit_fails_without_mps(self, lab, nvidia):
        lab.sweep("grid: {is_culprit: [false, true]}\nresources: {gpu: 0.5}\nretries: 0", FALLS)
        said = lab.expect("run", "s.yaml", code=1).stderr
        assert sweep.runs("s")["status"].tolist() == ["finished", "failed"]
        assert said.count("goes on without it") == 1
        assert "will resume, since a trial on its card may have caused this" in said
        nvidia.wait_for_the_end()
        assert nvidia.log == ["start all", "quit"]

    def test_auto_fills_the_cards_memory_and_a_missing_mps_is_said_once(
        self, lab, nvidia, monkeypatch
    ):
        monkeypatch.setattr(mps, "CONTROL", "no-such-control")
        nvidia.has(0, cpus=8)
        lab.sweep("samples: 2", "GPU_MEMORY = 6\ndef train(params, trial): ...")
        said = lab.expect("run", "s.yaml").stderr
        assert "Running 2 at a time, each on 1 CPU and 0.5 GPU" in said
        assert said.count("MPS cannot be used: no-such-control is not on the PATH") == 1

    def test_small_trials_on_a_whole_card_are_told_what_to_write(self, lab, nvidia, monkeypatch):
        monkeypatch.setattr(cards, "_WATCH_SECONDS", 0.01)
        lab.write("asked", "")
        nvidia.has(1024)
        lab.sweep("samples: 2", IS_WATCHED)
        said = lab.expect("run", "s.yaml").stderr
        assert "at most 7% of a card's memory. With `resources: {gpu: 0.5}`, 2 would" in said
        assert nvidia.log == []


@pytest.mark.slow
def test_under_ray_slices_and_cards_all_get_trials_and_a_kill_ends_them_and_mps(lab, nvidia):
    nvidia.has(0, 0, slices=2)
    (running := lab.folder / "running").mkdir()
    lab.sweep("samples: 4", "GPU_MEMORY = 1" + HOLDS.replace("\n    ", "\n"))
    driver = lab.start("run", "s.yaml", RAY_OVERRIDE_RESOURCES=json.dumps({"CPU": 4}))
    lab.wait_until(lambda: len([*running.iterdir()]) == 4 or driver.poll() is not None)
    driver.kill()
    assert "each on 1 CPU and 0.5 GPU" in driver.communicate()[1]
    pids, used, are_clients = zip(*(file.name.split() for file in running.iterdir()), strict=True)
    assert (set(used), set(are_clients)) == ({"MIG-0def", "MIG-1def", "GPU-1abc"}, {"True"})
    nvidia.wait_for_the_end()
    lab.wait_until(lambda: not any(is_alive(int(pid)) for pid in pids))
    log = nvidia.log
    for pid in pids:  # a worker that finds its folder gone sends SIGKILL, which leaves no line
        assert next(line for line in log if line.endswith(f" {pid}")) == f"terminate 77 {pid}"
    assert log.count("quit") == 3
