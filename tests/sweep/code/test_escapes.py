"""A write that leaves a trial's folder stops the sweep once a second trial overwrites the file."""

import pytest

import sweep

SAFETENSORS = "import numpy, safetensors.numpy as s; s.save_file({{n: numpy.ones(1)}}, {})".format
LARGE = "x" * (2**20 + 1)
STUDY = """
    import ctypes, os, time
    def train(params, trial):
        path, n = os.environ["LAB"] + "/outside/a", str(params["n"])
        {}
"""
COMPILED = "ctypes.CDLL(None).system(f'yes {{n}} | head -c 2000000 > {}'.encode())".format


def run(lab, write, *overrides, code):
    lab.write("project/study.py", STUDY.format(write))
    lab.write("project/s.yaml", "study: study.py:train\ngrid: {n: [1, 2, 3]}")
    lab.write("project/large.pt", LARGE)
    (lab.folder / "outside").mkdir(exist_ok=True)
    settings = (f"--set={each}" for each in overrides)
    return " ".join(lab.expect("run", "project/s.yaml", *settings, code=code).stderr.split())


def statuses():
    return sweep.runs("s")["status"].tolist()


@pytest.mark.parametrize(
    ("write", "name"),
    [
        ("open(path, 'w')", "outside/a"),
        ("open(path + n, 'w'); os.replace(path + n, path)", "outside/a"),
        ("open('../outside/a', 'w')", "../outside/a"),
        ("import torch; torch.save(n, path)", "outside/a"),
        (SAFETENSORS("path"), "outside/a"),
        (COMPILED("large.pt"), "large.pt"),
    ],
)
def test_the_second_trial_that_overwrites_a_file_stops_the_sweep(lab, write, name):
    said = run(lab, write, code=2)
    assert f"{name}, so each may have read the other's" in said
    assert f'{name}"]`' in said
    assert statuses() == ["finished", "failed", "pending"]


@pytest.mark.parametrize("write", ["open('large.pt', 'w').write(n)", SAFETENSORS("'large.pt'")])
def test_a_large_file_that_python_overwrites_becomes_the_trial_s_and_the_user_s_stays(lab, write):
    run(lab, write, code=0)
    assert (lab.folder / "project/large.pt").read_text() == LARGE
    kept = [(sweep.trial("s", f"n={n} #0").dir / "large.pt").read_bytes() for n in (1, 2, 3)]
    assert len(set(kept)) == 3


def test_an_unheard_writer_is_noticed_by_those_who_read_what_it_wrote(lab):
    assert "outside/a" in run(lab, COMPILED("{path}") + "; open(path).read()", code=2)
    assert statuses() == ["finished", "failed", "pending"]


@pytest.mark.parametrize(("flags", "diary"), [([], "2"), (["--keep-finished"], "22")])
def test_a_trial_that_shared_a_file_starts_again_unless_asked(lab, flags, diary):
    run(lab, "print(n, end='', file=open('diary', 'a')); open(path, 'w')", code=2)
    lab.expect("run", "project/s.yaml", "--set=shared=[../outside]", *flags)
    assert (sweep.trial("s", "n=2 #0").dir / "diary").read_text() == diary


def test_a_trial_is_told_that_a_new_file_in_place_of_a_shared_one_is_its_own(lab):
    said = run(lab, "open('t', 'w'); os.replace('t', 'all.csv')", "shared=[all.csv]", code=0)
    assert "reached no other trial: all.csv" in said


def test_a_compiled_writer_is_noticed_at_a_path_that_a_parameter_names(lab):
    said = run(lab, COMPILED("{path}"), f"fixed.out={lab.folder}/outside/a", code=2)
    assert "two trials overwrote" in said


def test_it_stops_again_until_the_file_is_shared(lab):
    for _ in range(2):
        run(lab, "open(path, 'w')", code=2)
    assert statuses().count("finished") == 1
    run(lab, "open(path, 'w')", "shared=[../outside]", code=0)


def test_no_result_is_kept_of_a_trial_that_ran_beside_the_second(lab, monkeypatch):
    """The first reads the second's model, and is finished before that is known."""
    write = """if n == "1":
            open(path, "w").write(n)
            while open(path).read() in ("", n): time.sleep(0.01)
        else:
            while not os.path.exists(path) or not os.path.getsize(path): time.sleep(0.01)
            open(path, "w").write(n), time.sleep(600)
    """
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 2, "GPU": 0}')
    run(lab, write, "grid.n=[1, 2]", code=2)
    assert statuses() == ["failed", "failed"]


def test_appending_and_what_libraries_write_for_themselves_are_fine(lab, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(lab.folder / "outside/hf"))
    for name in ("outside/hf/refs", "outside/.cache/index"):
        lab.write(name, "")
    write = """import tempfile
        print(n, file=open(path, "a"), flush=True), open(path).read()
        os.system(f"echo {n} >> large.pt; echo {n} >> {params['log']}")
        for name in ("hf/refs", ".cache/index", "a.lock", f"own-{n}"):
            open(f"../outside/{name}", "w").write(n)
        open("/dev/null", "w"), tempfile.NamedTemporaryFile("w")
    """
    for _ in range(2):
        run(lab, write, f"fixed.log={lab.folder}/all.log", code=0)
    assert (lab.folder / "all.log").read_text() == "1\n2\n3\n"


def test_a_trial_that_reads_what_another_wrote_stops_the_sweep(lab):
    cache = "open(path).read() if os.path.exists(path) else open(path, 'w').write(n)"
    assert "outside/a, which another trial wrote" in run(lab, cache, code=2)
    assert "which another trial wrote" in run(lab, cache, code=2)
    run(lab, cache, "shared=[../outside]", code=0)
