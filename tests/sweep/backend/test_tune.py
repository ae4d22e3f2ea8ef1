import pickle
import threading
from unittest.mock import Mock

import psutil
import pytest

import sweep
from sweep.backend.protocol import Lose
from sweep.backend.resources import Allotment, Node


@pytest.mark.parametrize(("has_ended", "examined"), [(False, ["job"]), (True, [])])
def test_only_a_trial_that_did_not_end_has_its_folder_salvaged(monkeypatch, has_ended, examined):
    """The folder of one that did may belong to its retry by now."""
    from sweep.backend import tune

    seen, reported, driver, trial = [], threading.Event(), Mock(), Mock(error_file="")
    driver.ask = lambda request: reported.set() if isinstance(request, Lose) else "job"
    monkeypatch.setattr(tune.nodes, "examine", lambda node, job, _: seen.append(job))
    messenger = tune._Messenger(driver)
    messenger.on_trial_start(0, [], trial)
    result = {"node": "n", "reports": pickle.dumps([]), "done": has_ended}
    messenger.on_trial_result(0, [], trial, result)
    messenger.on_trial_error(0, [], trial)
    assert reported.wait(60)
    assert seen == examined


def test_ray_gets_three_goes_at_starting_each_without_the_last_one_s_processes(monkeypatch):
    from sweep.backend import nodes

    calls, slow = Mock(), Exception("timed out during startup")
    monkeypatch.setattr(nodes, "ray", calls)
    monkeypatch.setattr(nodes, "signal_descendants", calls.end_children)
    calls.init.side_effect = [slow, None, slow, slow, slow]
    nodes.start()
    assert [name for name, _, _ in calls.mock_calls] == ["init", "shutdown", "end_children", "init"]
    with pytest.raises(Exception, match="timed out"):
        nodes.start()


def test_shared_cards_are_dealt_out_over_the_nodes_that_are_up_and_not_left_out(monkeypatch):
    from sweep.backend import tune

    driver = Mock(nodes=[Node(8, 0, "head"), Node(8, 2, "a"), Node(8, 1, "b"), Node(8, 1, "unfit")])
    driver.ask = lambda request: ["unfit"]
    monkeypatch.setattr(tune.Spread, "cards", ())
    monkeypatch.setattr(tune.private, "group_near", lambda node_id, *_: node_id)
    tickets = tune._Tickets(driver, Allotment(1, 0.25, 12))
    requests = [tune.Actor.default_resource_request(tickets.suggest(n)) for n in "123"]
    assert sorted(request.to_placement_group() for request in requests) == ["a", "a", "b"]
    assert len(set(requests)) == 1  # or else Tune would not reuse their actors


GREEDY = """
    import os, time
    from pathlib import Path

    def train(params, trial):
        os.chdir(os.environ["LAB"])
        with open(f"attempts-{params['fate']}", "a") as attempts:
            attempts.write("x")
        if params["fate"] == "greedy":
            while not Path("attempts-modest").exists():
                time.sleep(0.05)
            held = [b"x" * (100 << 20) for _ in range(params["most"] // (100 << 20))]
            time.sleep(100)
        while not Path("go").exists():
            time.sleep(0.05)
"""


@pytest.mark.slow
def test_ray_s_kill_for_want_of_memory_fails_only_the_trial_that_took_it(lab):
    from ray._common.utils import get_system_memory
    from ray._private.utils import get_used_memory

    room = min(4 << 30, psutil.virtual_memory().available // 3)
    threshold = (get_used_memory() + room) / get_system_memory()
    lab.sweep(f"grid: {{fate: [modest, greedy]}}\nfixed: {{most: {2 * room}}}\nretries: 0", GREEDY)
    driver = lab.start("run", "s.yaml", RAY_memory_usage_threshold=str(threshold))
    said = next(line for line in driver.stderr if "failed" in line)
    assert "fate=greedy #0 failed: The trial's process died: its node ran out of memory" in said
    lab.write("go", "")
    assert driver.wait(300) == 1
    assert sweep.runs("s")["status"].tolist() == ["finished", "failed"]
    assert (lab.folder / "attempts-greedy").read_text() == "x"
