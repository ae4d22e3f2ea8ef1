"""A trial's own process: what it may do, what it sees, and how it ends."""

import os
import signal
import time

import psutil
import pytest

from sweep.worker import attempt
from sweep.worker.processes import is_alive
from sweep.worker.reports import Flush
from sweep.worker.template import libraries_of

SPOILING = """
    import atexit, logging, os, signal, sys, threading
    import torch

    def train(params, trial):
        seen = [str(torch.zeros(1).dtype), "SPOILT" in os.environ, logging.root.handlers != []]
        seen += [signal.getsignal(signal.SIGUSR1) != signal.SIG_DFL, hasattr(sys, "spoilt")]
        torch.set_default_dtype(torch.float64)
        os.environ["SPOILT"] = sys.spoilt = "yes"
        logging.basicConfig(filename=trial.dir / "train.log")
        signal.signal(signal.SIGUSR1, print)
        is_main = threading.current_thread() is threading.main_thread()
        return {"seen": seen, "is_main": is_main, "pid": os.getpid(), "parent": os.getppid()}
"""
PARALLEL = """
    import atexit, multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    def square(x):
        return x * x

    def train(params, trial):
        from torch.utils.data import DataLoader

        global unclosed
        unclosed = open(trial.dir / "unclosed", "w")
        unclosed.write("flushed")
        atexit.register((trial.dir / "exited").touch)
        with multiprocessing.Pool(2) as pool:
            forked = pool.map(square, [1, 2])
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            spawned = list(pool.map(square, [3]))
        loaded = [int(x) for x in DataLoader(range(3), num_workers=2, persistent_workers=True)]
        return {"all": forked + spawned + loaded}
"""


def test_nothing_that_a_trial_does_to_its_process_reaches_the_next(bench):
    first, second = (bench.call(SPOILING, libraries=("torch",)).results for _ in range(2))
    assert first["seen"] == second["seen"] == ["torch.float32", False, False, False, False]
    assert first["is_main"]
    assert first["pid"] != second["pid"]
    assert first["parent"] == second["parent"]

    assert bench.call(PARALLEL).results == {"all": [1, 4, 9, 0, 1, 2]}
    assert (bench.own / "files/unclosed").read_text() == "flushed"
    assert (bench.own / "files/exited").exists()
    assert not psutil.Process(first["parent"]).children()


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import json, torch.nn, mine", ("torch.nn",)),
        ("def f():\n import torch\n torch.optim.SGD", ("torch", "torch._dynamo")),
        ("import os\nos.environ['HF_HOME'] = 'here'\nimport transformers", ()),
        ("import torch, rich", ()),  # the user's own rich.py, which torch must not get in first
    ],
)
def test_the_template_imports_known_libraries_unless_the_study_must_come_first(lab, code, expected):
    files = [lab.write("study.py", code), lab.write("rich.py", ""), lab.write("mine.py", "")]
    assert libraries_of(files, files) == expected
    assert libraries_of(files, [lab.write("vendor/sklearn/__init__.py", "")]) == ()


def test_numpy_is_left_for_the_study_to_import_and_is_seeded_when_it_does(bench):
    code = """
        import sys
        def train(params, trial):
            trial.save([1])
            was_there = "numpy" in sys.modules
            import numpy
            return {"was_there": was_there, "drawn": numpy.random.randint(1000)}
    """
    assert bench.call(code).results == {"was_there": False, "drawn": 175}  # for seed 7
    assert bench.output == ""


def test_a_thread_may_finish_after_the_study_returns_but_not_go_on_for_ever(bench, monkeypatch):
    code = """
        import threading, time
        def train(params, trial):
            threading.Timer(params["wait"], (trial.dir / "late").touch).start()
    """
    monkeypatch.setattr(attempt, "GRACE_SECONDS", 0)
    bench.call(code, params={"wait": 0.5})
    assert not bench.ended.warnings
    assert (bench.own / "files/late").exists()
    monkeypatch.setattr(attempt, "_EXIT_SECONDS", 0)
    ending = bench.call(code, params={"wait": 600})
    assert (ending.results, "still running" in bench.ended.warnings[0]) == ({}, True)


def test_a_function_and_a_program_have_the_same_environment(bench, monkeypatch):
    for name in ("NTASKS", "NTASKS_PER_NODE", "PROCID", "LOCALID", "CPUS_PER_TASK", "JOB_ID"):
        monkeypatch.setenv(f"SLURM_{name}", "8")
    given = {"PYTHONWARNINGS": "ignore", "PYTHONBREAKPOINT": "ray.util.rpdb.set_trace", "PWD": "/"}
    for name, value in (given | {"RAY_ADDRESS": "auto", "MINE": "kept"}).items():
        monkeypatch.setenv(name, value)
    seen = bench.call("import os\ndef train(p, t): return dict(os.environ)", threads=2).results
    program = ("python", "-c", "import json, os; print(json.dumps(dict(os.environ)))")
    its = bench.run(program, threads=2).results
    ports = {name: its[name] for name in ("MASTER_PORT", "PET_RDZV_ENDPOINT")}  # the first free one
    assert its == seen | ports | {"SWEEP_CONFIG": ""}
    gone = {"SLURM_NTASKS", "SLURM_NTASKS_PER_NODE", "SLURM_PROCID", "SLURM_LOCALID", "RAY_ADDRESS"}
    assert not seen.keys() & {*gone, "PYTHONWARNINGS", "PYTHONBREAKPOINT"}
    assert (seen["SLURM_JOB_ID"], seen["MINE"]) == ("8", "kept")
    assert seen["PWD"] == f"{bench.lab.home}/work/key{bench.lab.folder}"
    assert seen["SLURM_CPUS_PER_TASK"] == seen["NUMBA_NUM_THREADS"] == "2"


def test_a_checkpoint_is_written_only_once_the_points_before_it_are_on_disk(bench):
    bench.lab.write("study.py", "def train(p, trial):\n trial.log(0, {'x': 2})\n trial.save(1)")
    bench.begin("study.py:train")
    bench.until(lambda: Flush() in bench.reports)
    time.sleep(0.3)
    assert (bench.points, (bench.own / "checkpoint.zip").exists()) == ([(0, {"x": 2})], False)
    assert bench.end().has_checkpoint


def test_points_outlast_a_crash_and_results_a_crash_in_measure(bench):
    study = """
        import ctypes
        def train(params, trial):
            trial.log(0, {"x": 1})
            return {"y": 2}
        def measure(params, trial):
            ctypes.string_at(0)
    """
    ending = bench.call(study)
    assert ending.error == "The trial's process died: it was killed by SIGSEGV."
    assert "line 6 in measure" in ending.traceback
    assert (bench.points, ending.trained.results) == ([(0, {"x": 1})], {"y": 2})


def test_time_spent_suspended_does_not_count_towards_the_timeout(bench):
    bench.lab.write(
        "study.py", "def train(p, t):\n for i in range(3): t.log(i, {'x': i}); t.save(i)"
    )
    bench.begin("study.py:train", timeout=2)
    bench.until(lambda: bench.points)
    time.sleep(2.5)  # as a stopped driver would
    assert bench.end().has_checkpoint


SAVING = """
import json, signal, sys, time
def save(*_):
    time.sleep(0.5)
    print(json.dumps({"saved": 1}))
    open("saved", "w").close()
    sys.exit(0)
signal.signal(signal.SIGTERM, save)
print(json.dumps({"saved": 0}))
time.sleep(600)
"""


@pytest.mark.parametrize(
    ("verdict", "ending"), [(None, "timeout"), ("prune", "pruned"), ("stop", "interrupted")]
)
def test_a_program_may_save_when_it_is_stopped_and_its_exit_is_no_finish(bench, verdict, ending):
    bench.lab.write("saving.py", SAVING)
    bench.begin(("sh", "-c", "python saving.py; true"), timeout=None if verdict else 2)
    bench.until(lambda: bench.points)
    if verdict:
        bench.attempt.obey(verdict)
    assert (bench.end() if verdict else bench.end().cause) == ending
    assert (bench.own / "files/saved").exists()
    assert bench.points == [(0, {"saved": 0}), (1, {"saved": 1})]


def test_a_function_may_save_in_its_signal_handler(bench):
    study = """
        import signal
        def train(params, trial):
            done = []
            signal.signal(signal.SIGTERM, lambda *_: done.append(trial.save("last")))
            trial.log(0, {"x": 1})
            while not done:
                trial.log(1, {"x": None})
            return {"partial": True}
    """
    bench.lab.write("study.py", study)
    bench.begin("study.py:train")
    bench.until(lambda: bench.points)
    bench.attempt.obey("stop")
    assert bench.end() == "interrupted"
    assert bench.call("def train(p, t): return {'s': t.restore()}").results == {"s": "last"}


def test_what_ignores_sigterm_is_killed_after_its_grace(bench, family):
    bench.begin(("sh", "-c", "trap '' TERM; python family.py hang"))
    bench.until(lambda: bench.points)
    bench.attempt.obey("stop")
    assert (bench.end(), family.living("hang")) == ("interrupted", [])


def test_nothing_outlives_a_program_or_a_function_that_ends(bench, family):
    assert bench.run(("python", "family.py"), {"ending": "exit"}).results == {"spawned": 2}
    assert family.living("exit") == []
    bench.call("import os\ndef train(p, t): os.system('python family.py exit')")
    assert family.living("exit") == []


def test_nothing_outlives_a_worker_that_is_killed(bench, family):
    bench.begin(("python", "family.py", "hang"))
    bench.until(lambda: bench.points)
    template = psutil.Process(family.living("hang")[0]).parent().parent()
    bench.worker._template.connection.close()  # as the worker's death does
    bench.lab.wait_until(lambda: not (family.living("hang") or is_alive(template.pid)))


def test_a_template_that_is_killed_fails_its_trial_and_is_replaced(bench):
    parent = "import os\ndef train(p, t): return {'parent': os.getppid()}"
    idle = bench.call(parent).results["parent"]
    os.kill(idle, signal.SIGKILL)
    bench.lab.wait_until(bench.worker._template.connection.poll)
    killing = "import os, time\ndef train(p, t): os.kill(os.getppid(), 9); time.sleep(600)"
    assert "process died" in bench.call(killing).error
    assert bench.call(parent).results["parent"] != idle
