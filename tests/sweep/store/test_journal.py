import math
import os
import tracemalloc
from unittest.mock import Mock

import pytest

from sweep.events import Closed, Failed, Finished, Opened, Points, Scheduled, Started
from sweep.scheduler.judge import divergence
from sweep.store.curves import Curves
from sweep.store.folder import SweepFolder
from sweep.store.journal import JournalReader, holding, read_state
from sweep.store.state import State
from sweep.store.status import seconds_left
from sweep.study import InputError


@pytest.fixture
def folder(tmp_path):
    return SweepFolder(tmp_path / "s")


def started(key, **more):
    inputs = {"code": "c", "data": None, "defaults": {}, "versions": "v", "resumes": False}
    return Started(trial=key, node="", **inputs | more)


def finished(key, **more):
    facts = {"code": "c", "has_checkpoint": False, "measured_by": [], "defaults": {}}
    return Finished(trial=key, **facts | {"results": {"y": math.inf}} | more)


def test_a_journal_cut_at_any_byte_keeps_its_whole_lines_and_can_be_continued(folder):
    with holding(folder) as journal:
        journal.record(started("a"), finished("a"))
    content = folder.journal.read_bytes()
    end_of_result = content.index(b"\n", content.index(b'"finished"')) + 1
    for length in [*range(0, len(content), 7), end_of_result - 1, end_of_result]:
        folder.journal.write_bytes(content[:length])
        with holding(folder) as journal:
            journal.record(started("b"), finished("b"))
        state = read_state(folder)
        assert state["a"].status == ("finished" if length >= end_of_result else "pending")
        assert state["b"].results == {"y": math.inf}


def test_a_reader_gets_each_event_once_and_waits_for_half_a_line(folder):
    folder.path.mkdir()
    folder.journal.write_text('{"format":1,"id":"j"}\n{"event":"closed","time":1}\n{"event"')
    reader = JournalReader(folder.journal)
    assert list(reader.new_events()) == [Closed(time=1)]
    with folder.journal.open("a") as file:
        file.write(':"later"}\n{"event":"closed","time":2,"new":0}\n')
    assert list(reader.new_events()) == [Closed(time=2)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format":3}\n{"ev', "Upgrade sweeplab"),
        ('{"format":1,"id":"j"}\n{"ev\n', "line 2: .* damaged. Delete that line"),
        ('{"format":1,"id":"j"}\n{"event":"failed"}\n', "line 2: .* damaged"),
        ('{"format":1,"id":"j"}\n7\n', "line 2: .* damaged"),
        ('{"form\n', "line 1: .* damaged. Make that line"),
        ('{"event":"opened"}\n', "no format number"),
    ],
)
def test_a_newer_or_damaged_journal_is_refused_untouched(folder, content, cause):
    folder.path.mkdir()
    folder.journal.write_text(content)
    with pytest.raises(InputError, match=cause), holding(folder):
        pass
    assert folder.journal.read_text() == content


def test_a_second_driver_is_refused_with_the_first_one_s_id(folder):
    with holding(folder), pytest.raises(InputError, match=f"process {os.getpid()} on"):
        holding(folder).__enter__()


def test_a_trial_is_running_only_while_its_driver_lives(folder):
    with holding(folder) as journal:
        journal.record(started("a"))
        assert read_state(folder)["a"].status == "running"
        content = folder.journal.read_bytes()
    folder.journal.write_bytes(content)  # as a killed driver leaves it
    assert read_state(folder)["a"].status == "pending"


def test_the_first_value_for_a_name_and_step_wins_and_points_keep_the_order_of_their_coming():
    curves = Curves()
    for logged in (
        [[1, 10, {"x": 1}], [2, 11, {"x": 2}]],
        [[2, 20, {"x": 9, "y": 3}], [0, 21, {"x": 4}]],
    ):
        curves.apply(Points(trial="a", points=logged))
    numbers, found = zip(*curves.points(), strict=True)
    assert found == (("x", 1, 1, 10), ("x", 2, 2, 11), ("y", 2, 3, 20), ("x", 0, 4, 21))
    assert [point for _, point in curves.points(numbers[2])] == list(found[2:])
    assert list(curves["x"].values) == [4, 1, 2]


def test_a_thinned_curve_keeps_its_ends_and_shares_its_steps_with_a_shorter_one():
    long, short = (Curves(("x", n, 0, 0) for n in range(count))["x"] for count in (14, 7))
    assert [list(curve.thinned(4).steps) for curve in (long, short)] == [
        [0, 4, 8, 12, 13],
        [0, 2, 4, 6],
    ]


def points(name, values, key="a"):
    logged = [[step, 0, {name: float(value)}] for step, value in enumerate(values)]
    return Points(trial=key, points=logged)


@pytest.mark.parametrize(
    ("attempt", "logged", "expected", "revision"),
    [
        ({}, [1, 5], [1, 2, 3], 0),
        ({"code": "new", "resumes": True}, [1, 5], [1, 2, 3], 0),
        ({"code": "new"}, [1, 2, 3, 4], [1, 2, 3, 4], 0),
        ({"code": "new"}, [1, 5], [1, 5], 1),
        ({"has_changed": True}, [1, 5], [1, 5], 1),
        ({"defaults": {"lr": 1}}, [7, 8], [7, 8], 1),
    ],
)
def test_only_another_training_replaces_a_curve(attempt, logged, expected, revision):
    curves = Curves()
    first = started("a"), points("x", [1, 2, 3]), Failed(trial="a", error="", traceback="")
    for event in *first, started("a", **attempt), points("x", logged):
        curves.apply(event)
    assert list(curves["x"].values) == expected
    assert curves.revision == revision


def test_a_reader_holds_no_points_until_it_is_asked_for_a_trials(folder):
    with holding(folder) as journal:
        for key in map(str, range(20)):
            logged = points("\udc80", [math.inf, *range(1, 5000)], key)
            journal.record(started(key), logged, finished(key))
    tracemalloc.start()
    read_state(folder, reader := JournalReader(folder.journal))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 100_000
    assert list(reader.curves("7")["\udc80"].values) == [math.inf, *range(1, 5000)]


def test_a_driver_knows_the_points_of_a_trial_that_is_to_go_on(folder):
    with holding(folder) as journal:
        journal.record(started("a"), points("loss", [1, math.nan]))
    with holding(folder) as journal:
        assert journal.state["a"].losses.nan_since() == {"loss": 1}


def record_after(*events):
    state = State()
    state.apply(events)
    return state["a"]


@pytest.mark.parametrize(
    ("name", "curve", "since"),
    [
        ("loss", "--", 0),
        ("train/avgLoss", "11--", 2),
        ("val_loss", "1-1---", 3),
        ("val_loss", "1--1--", None),  # measured at every third step
        ("aux_loss", "---", None),
        ("gloss_accuracy", "1-", None),
        ("is_lossless", "1-", None),
    ],
)
def test_a_loss_has_diverged_once_it_is_nan_for_longer_than_ever_before(name, curve, since):
    values = [math.nan if mark == "-" else 1.0 for mark in curve]
    verdict = divergence({"score": 0.5}, record_after(started("a"), points(name, values)))
    expected = None if since is None else f"It has been NaN since step {since}."
    assert (verdict and verdict.traceback) == expected


def test_time_left_counts_every_attempt_and_the_slots():
    state = State()
    assert seconds_left(state, "abcde", "abcde") is None
    interrupted = Points(trial="a", time=140, points=[[0, 140, {"x": 1}]])
    state.apply(
        [
            Scheduled(slots=2),
            started("a", time=100),
            interrupted,
            started("a", time=1000),
            finished("a", time=1060),
        ]
    )
    assert seconds_left(state, "abcde", "bcde") == (40 + 60) * 4 / 2
    assert seconds_left(state, "abcde", "b") == 100


@pytest.mark.parametrize(
    ("running_for", "expected"),
    [
        # It is like the trial of 3,000 s, so the mean is (1,000 + 3,000 + 3,000) / 3.
        (2000, 1000 + 7000 / 3),
        # It is like either.
        (500, 1500 + 2000),
        # It has outlasted both, and is taken to be half done.
        (4000, 4000 + 12_000 / 3),
    ],
)
def test_time_left_allows_for_a_trial_that_is_still_running(monkeypatch, running_for, expected):
    monkeypatch.setattr("time.time", lambda: 5000)
    state = State()
    state.apply([Opened(pid=1, host=""), started("a", time=10), started("b", time=10)])
    state.apply([finished("a", time=1010), finished("b", time=3010)])
    state.apply([started("c", time=5000 - running_for)])
    assert seconds_left(state, "abcd", "cd") == pytest.approx(expected)


def test_time_left_leaves_out_the_first_trials_warm_up():
    state = State()
    state.apply([Opened(pid=1, host=""), started("a", time=100), finished("a", time=160)])
    assert seconds_left(state, "abcde", "bcde") is None
    state.apply([started("b", time=160), finished("b", time=180)])
    assert seconds_left(state, "abcde", "cde") == 60


def test_one_wait_for_the_disk_serves_every_trial_whose_points_it_covers(folder, monkeypatch):
    with holding(folder) as journal:
        monkeypatch.setattr(os, "fsync", fsync := Mock())
        for key in "abc":
            journal.record(started(key), points("x", [1], key))
        assert fsync.call_count == 0
        for key in "abc":
            journal.sync(key)
        assert fsync.call_count == 1
        journal.record(points("x", [2]))
        journal.sync("b")
        assert fsync.call_count == 1
        journal.record(finished("b"))
        assert fsync.call_count == 2
