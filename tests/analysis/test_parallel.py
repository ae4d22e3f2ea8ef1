import os
import threading
import time

import pandas as pd
import pytest

from analysis import analyze, parallel, write_report
from analysis.parallel import Work, side_by_side
from analysis.result import working_ahead


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "_processes", lambda: 2)


@pytest.mark.usefixtures("two_cores")
def test_two_processes_share_the_work_and_keep_its_order():
    found = side_by_side([lambda n=n: (n, os.getpid()) for n in range(5)])
    assert [n for n, _ in found] == [0, 1, 2, 3, 4]
    assert [pid == os.getpid() for _, pid in found] == [True, False, True, False, True]


def test_a_caller_with_threads_is_never_forked():
    done = threading.Event()
    threading.Thread(target=done.wait).start()
    found = side_by_side([os.getpid] * 8)
    done.set()
    assert set(found) == {os.getpid()}


@pytest.mark.usefixtures("two_cores")
def test_what_a_fork_cannot_do_is_done_here(monkeypatch):
    here = os.getpid()
    assert side_by_side([lambda: os.getpid() == here or os._exit(1)] * 4) == [True] * 4
    with pytest.raises(ZeroDivisionError):
        side_by_side([int, lambda: 1 / 0, int, int])
    monkeypatch.setattr(os, "fork", lambda: os.close(-1))
    assert side_by_side([os.getpid] * 4) == [here] * 4


@pytest.mark.usefixtures("two_cores")
def test_a_fork_ends_with_its_block(monkeypatch):
    forks, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: forks.append(fork()) or forks[-1])
    with pytest.raises(KeyboardInterrupt), Work(lambda: time.sleep(600)).ahead():
        raise KeyboardInterrupt
    with pytest.raises(ProcessLookupError):
        os.kill(forks[0], 0)


def test_a_report_is_the_same_on_one_core_and_on_two(tmp_path, runs, monkeypatch):
    reports = []
    for count in (1, 2):
        monkeypatch.setattr(parallel, "_processes", lambda count=count: count)
        spec = {"compare": "arch", "outcomes": ["loss"]}
        result = analyze(runs, spec, {"parameters": ["optimizer"]})
        with working_ahead(result):
            out = write_report(result, tmp_path / str(count), title="t").parent
        reports.append({file.name: file.read_bytes() for file in out.rglob("*.*")})
    assert reports[0] == reports[1]
    assert len(pd.read_csv(out / "tables/importance.csv")) == 2
