"""Each attempt has its own copy of the project, and what it writes there becomes its files."""

import os
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import psutil
import pytest

import agents
import sweep
from sweep.code.project import Project, copy_project
from sweep.code.work_folder import WorkFolder
from sweep.store.folder import TrialFolder
from sweep.worker.processes import is_alive
from tests.conftest import lacking

EDIT = "sed -i s/111/999/ {}".format
PRINT = "import json\nprint(json.dumps({{'score': {}}}))".format
ECHO = """echo '{"score": 111}'"""
TWO_AT_ONCE = '{"CPU": 2, "GPU": 0}'


def scores():
    return sweep.runs("s")["score"].tolist()


def files(trial="#0"):
    folder = sweep.trial("s", trial).dir
    return {str(f.relative_to(folder)): f.read_text() for f in folder.rglob("*") if f.is_file()}


def test_a_script_that_saves_a_model_and_then_tests_it_scores_its_own(lab, monkeypatch):
    train = """
        import os, sys, time
        os.makedirs("checkpoints", exist_ok=True)
        open("checkpoints/best.ckpt", "w").write(sys.argv[1])
        open(f"{os.environ['LAB']}/saved/{sys.argv[1]}", "w")
        while len(os.listdir(f"{os.environ['LAB']}/saved")) < 2:
            time.sleep(0.01)
    """
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", TWO_AT_ONCE)
    (lab.folder / "saved").mkdir()
    lab.write("train.py", train)
    lab.write("run.sh", 'python train.py "$@"\necho "{\\"score\\": $(cat checkpoints/best.ckpt)}"')
    lab.write("s.yaml", "command: bash run.sh {n}\ngrid: {n: [60, 90]}")
    lab.expect("run", "s.yaml")
    assert scores() == [60, 90]
    assert files("n=90 #0") == {"checkpoints/best.ckpt": "90"}
    assert not (lab.folder / "checkpoints").exists()
    assert not list(lab.home.glob("sweeps/s/work/*"))


def test_a_compiled_writer_replaces_a_stale_file_for_its_trial_alone(lab):
    study = """
        import json, pyarrow
        def train(params, trial):
            with pyarrow.OSFile("metrics.json", "wb") as file:
                file.write(b"%d" % params["n"])
            return {"score": json.load(open("metrics.json"))}
    """
    stale = lab.write("metrics.json", "123")
    lab.sweep("grid: {n: [7, 9]}", study)
    lab.expect("run", "s.yaml")
    assert (scores(), stale.read_text(), files("n=7 #0")) == ([7, 9], "123", {"metrics.json": "7"})
    stale.write_text("456")  # as by another run by hand, which is no change of data
    lab.expect("run", "s.yaml")


LATE = "def train(params, trial):\n    from parts.late import VALUE\n    return {'score': VALUE}"
SPAWNING = """
import multiprocessing
def value():
    return 111
def train(params, trial):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return {"score": pool.apply(value)}
"""
FROZEN = {
    "a module": ("command: python -m pkg.a", {"pkg/a.py": PRINT(111), "pkg/__init__.py": ""}),
    "a late import": ("study: a.py:train", {"parts/late.py": "VALUE = 111", "a.py": LATE}),
    "a spawned process": ("study: a.py:train", {"a.py": SPAWNING}),
    "another language": ("command: perl a.pl", {"a.pl": """print '{"score": 111}'"""}),
    "an isolated Python": ("command: python -I a.py", {"a.py": PRINT(111)}),
    "what a shell reads": ("command: sh a.sh", {"a.json": '{"score": 111}', "a.sh": "cat a.json"}),
    "what a shell script runs": (
        "command: bin/a.sh",
        {
            "lib/e.py": "E = 111",
            "bin/a.sh": '#!/bin/bash -e\ncd "$(dirname "${BASH_SOURCE[0]}")"\n. ./b.sh',
            "bin/b.sh": "PYTHONPATH=../lib:$PYTHONPATH python d.py",
            "bin/d.py": "import e\n" + PRINT("e.E"),
        },
    ),
}


@pytest.mark.parametrize("case", FROZEN)
def test_an_edit_reaches_no_trial_of_this_run_and_stops_the_next(lab, case):
    target, texts = FROZEN[case]
    lab.write("s.yaml", f"{target}\nsamples: 2\nretries: 0")
    for name, text in texts.items():
        lab.write(name, text).chmod(0o755)
    edited = next(iter(texts))
    lab.expect("run", "s.yaml", meanwhile=EDIT(edited))
    assert scores() == [111, 111]
    assert f"This has changed: {edited}.\n" in lab.refusal("run", "s.yaml")


def test_the_whole_repository_is_copied_and_what_lies_beside_it_is_reached(lab):
    script = """
        import json, pathlib, subprocess
        top = pathlib.Path(__file__).resolve().parents[1]
        (top / "out.txt").write_text("above")
        read = [open(name).read() for name in (top / "conf.txt", "../../data/a.txt")]
        branch = subprocess.check_output(["git", "branch", "--show-current"], text=True)
        print(json.dumps({"score": [*read, branch.strip()]}))
    """
    lab.write("repo/src/a.py", script)
    lab.write("repo/conf.txt", "111")
    lab.write("data/a.txt", "data")
    lab.write("repo/sweeps/s.yaml", "command: python ../src/a.py\nsamples: 2")
    subprocess.run(["git", "init", "-qb", "idea", "repo"], check=True)
    lab.expect("run", "repo/sweeps/s.yaml", meanwhile="rm -r repo/src repo/conf.txt")
    assert scores() == [["111", "data", "idea"]] * 2
    assert files() == {"_parent/out.txt": "above"}


@pytest.mark.parametrize("home", ["project", "elsewhere"])
@pytest.mark.parametrize("how", ["finder", "PYTHONPATH"])
def test_an_editable_install_and_pythonpath_lead_to_copies(lab, monkeypatch, home, how):
    source = lab.write(f"{home}/src/mine/__init__.py", "VALUE = 111")
    lab.write("project/a.py", "import mine\n" + PRINT("mine.VALUE"))
    python = "python"
    if how == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", str(source.parents[1]))
    else:
        layout = "[tool.setuptools]\npackages = ['mine']\npackage-dir = {mine = 'src/mine'}"
        lab.write(f"{home}/pyproject.toml", f"[project]\nname = 'mine'\nversion = '1'\n{layout}")
        venv.create(lab.folder / "env", symlinks=True)
        (packages,), python = (
            lab.folder.glob("env/lib/*/site-packages"),
            lab.folder / "env/bin/python",
        )
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        offline = ["--no-index", "--no-deps", "--no-build-isolation"]
        subprocess.run([python, "-m", "pip", "install", *offline, "-e", f"./{home}"], check=True)
        assert list(packages.glob("__editable___mine*finder.py"))
        monkeypatch.syspath_prepend(packages)  # as if sweeplab were installed there too
    lab.write("project/s.yaml", f"command: {python} a.py\nsamples: 2")
    lab.expect("run", "project/s.yaml", meanwhile=EDIT(source))
    assert scores() == [111, 111]
    assert "src/mine/__init__.py" in lab.refusal("run", "project/s.yaml")


def test_a_script_runs_under_python_3_8_and_is_heard(lab):
    built = Path(__file__).parents[3] / "build/python3.8/bin/python"
    if not (python := built if built.exists() else shutil.which("python3.8")):
        lacking("Python 3.8: run `make setup-python3.8`")
    script = "import helper, sys\nsys.stdout.write(open('../data.txt').read())\n"
    lab.write("project/a.py", script + PRINT("sys.version_info[1]"))
    lab.write("project/helper.py", "")
    lab.write("data.txt", "as it is\n")
    lab.write("project/s.yaml", f"command: {python} a.py")
    assert "Warning" not in lab.expect("run", "project/s.yaml").stderr
    (output,) = lab.home.rglob("output.log")
    assert output.read_text().splitlines()[1:] == ["as it is", '{"score": 8}']
    lab.write("data.txt", "other")
    assert "../data.txt" in lab.refusal("run", "project/s.yaml")


def test_a_shell_script_runs_as_written_and_is_told_if_it_shuts_out_the_hooks(lab):
    lab.write("a.py", PRINT(1))
    lab.write("a.sh", 'echo "PYTHONPATH=/opt/x" >> job.env\nPYTHONPATH=. python a.py')
    lab.write("s.yaml", "command: bash a.sh")
    assert "did not load sweeplab's hooks" in lab.expect("run", "s.yaml").stderr
    assert files() == {"job.env": "PYTHONPATH=/opt/x\n"}
    lab.write("b.py", "import os\nos.environ['PYTHONPATH'] = '.'\nos.system('python a.py')")
    for command in ("env PYTHONPATH=. python a.py", "python b.py"):
        assert "hooks" not in lab.expect("run", "s.yaml", f"--set=command={command}").stderr


RESUMING = """
    import json, os, sys
    epochs, out = int(sys.argv[1]), sys.argv[2]
    os.makedirs("checkpoints", exist_ok=True)
    first = int(open("last").read()) + 1 if os.path.exists("last") else 1
    for epoch in range(first, epochs + 1):
        open(f"checkpoints/{epoch}", "w").write(str(epoch))
        if epoch > 1:
            os.remove(f"checkpoints/{epoch - 1}"), os.remove("last")
        os.symlink(os.path.abspath(f"checkpoints/{epoch}"), "last")
        assert epoch != 2
    open("notes", "w").write("here")
    open(f"{out}/notes", "w").write("in dir") if epochs == 3 else None
    print(json.dumps({"score": first}))
"""


def test_its_files_come_back_for_a_retry_an_extension_and_a_backfill(lab):
    lab.write("a.py", RESUMING)
    lab.write("s.yaml", "command: python a.py {n} {dir}\nextend_on: n\ngrid: {n: [3, 5]}")
    lab.expect("run", "s.yaml")
    assert scores() == [3, 4]
    notes = {"notes": "in dir", "_working-folder/notes": "here"}
    assert files("n=3 #0") == {"checkpoints/3": "3", "last": "3", **notes}
    assert files("n=5 #0") == {"checkpoints/5": "5", "last": "5", **notes}
    measure = "def f(p, t): return {'seen': open('last').read() + (t.dir / 'last').read_text()}"
    lab.write("m.py", measure)
    lab.expect("backfill", "s", "--with", "m.py:f")
    assert sweep.runs("s")["seen"].tolist() == ["33", "55"]


def test_what_prepare_writes_in_the_project_reaches_the_trials(lab):
    study = """
        def prepare(all_params, dir):
            open("vocab.txt", "w").write("new")
        def train(params, trial):
            return {"score": open("vocab.txt").read()}
    """
    lab.write("vocab.txt", "old")
    lab.sweep("", study)
    lab.expect("run", "s.yaml")
    assert (scores(), files()) == (["new"], {})


def test_a_search_of_the_project_finds_no_other_trial_s_files(lab):
    script = "import glob\nfound = glob.glob('**/*.pt', recursive=True)\nopen('best.pt', 'w')\n"
    lab.write("a.py", script + PRINT("len(found) + int(open('store/sweeps/other/a').read())"))
    lab.write("store/sweeps/other/a", "10")
    lab.write("s.yaml", "command: python a.py")
    for samples in (1, 2):
        lab.expect("run", "s.yaml", f"--set=samples={samples}")
    assert scores() == [10, 10]


def test_shared_paths_are_used_in_place_and_missing_ones_are_made(lab, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(lab.write("lib/a.py", "").parent))  # a second copy
    script = "echo $1 >> all.csv; echo $1 > cache/last; echo $1 > ../far/last; " + ECHO
    lab.write("project/a.sh", script)
    lab.write("project/s.yaml", "command: sh a.sh {n}\ngrid: {n: [1, 2]}")
    lab.expect("run", "project/s.yaml", "--set=shared=[all.csv, cache, ../far]")
    written = [lab.folder / name for name in ("project/all.csv", "project/cache/last", "far/last")]
    assert [file.read_text() for file in written] == ["1\n2\n", "2\n", "2\n"]
    assert files("n=1 #0") == {}
    refused = {".": "holds the sweep file's", "a.sh/x": "cannot be made", "a*": "is a pattern"}
    for bad, said in refused.items():
        assert said in lab.refusal("run", "project/s.yaml", f"--set=shared={bad}")


def test_sharing_is_suggested_for_a_download_and_not_for_a_model(lab):
    study = """
        import os
        def train(params, trial):
            os.mkdir("data")
            open("data/all.bin", "wb").write(bytes(11_000_000))
            open("a.pt", "wb").write(os.urandom(11_000_000))
    """
    lab.sweep("samples: 3", study)
    said = lab.expect("run", "s.yaml").stderr
    assert (said.count("Warning"), said.count('add `shared: ["data"]`')) == (1, 1)


def test_debug_lists_the_files_that_the_trial_made_and_leaves_none(lab):
    lab.write("a.sh", f'mkdir out; echo 1 > out/a.pt; echo 22 > "$1/b"; {ECHO}')
    lab.write("s.yaml", "command: sh a.sh {dir}")
    said = " ".join(lab.expect("debug", "s.yaml").stderr.split())
    assert "b 3 bytes out/a.pt 2 bytes" in said
    assert sorted(os.listdir()) == ["a.sh", "s.yaml"]  # noqa: PTH208


@pytest.mark.parametrize("everything", [False, True], ids=["the driver", "every process"])
def test_after_a_kill_the_folder_goes_and_its_files_stay(lab, everything):
    script = f'[ -e last ] || {{ echo 1 > last; touch "$LAB/began"; sleep 600; }}; {ECHO}'
    lab.write("a.sh", script)
    lab.write("s.yaml", "command: sh a.sh")
    temporary = set(Path("/tmp").glob("sweep-*"))
    driver = lab.start("run", "s.yaml", "--local")
    lab.wait_until((lab.folder / "began").exists)
    (cleaner,) = (each for each in psutil.Process(driver.pid).children() if each.name() == "sh")
    scratch, work = Path(cleaner.cmdline()[-1]), lab.home / "sweeps/s/work"
    found = psutil.process_iter(["environ"], ad_value={})
    trials = [
        p for p in found if p.info["environ"].get("SWEEP_CAPTURE", "").startswith(str(scratch))
    ]
    assert scratch not in temporary
    psutil.Process(driver.pid).suspend()
    for process in [*(trials if everything else []), driver]:
        process.kill()
    lab.wait_until(lambda: not (scratch.exists() or any(is_alive(each.pid) for each in trials)))
    assert bool(list(work.iterdir())) == everything
    lab.expect("run", "s.yaml")
    assert (scores(), files(), list(work.iterdir())) == ([111], {"last": "1\n"}, [])


@pytest.fixture
def attempt(tmp_path):
    """Makes a working folder of the project as it is, and gives it with its start."""
    (folder := tmp_path / "project").mkdir()
    (own := TrialFolder(tmp_path / "trial")).files.mkdir(parents=True)

    def make(*shared):
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        project = Project(folder, folder, tmp_path / "copy", tuple(folder / n for n in shared))
        copy_project(project)
        work = WorkFolder(own, tmp_path / "work/key")
        return work, work.make(project)

    make.project, make.files = folder, own.files
    return make


def test_small_files_are_copied_with_their_times_and_the_rest_is_linked(attempt):
    project = attempt.project
    for name in ("many", "few"):
        (project / name).mkdir()
    for number in range(501):
        (project / f"many/{number}").touch()
    (project / "large").write_bytes(bytes(2**20 + 1))
    (project / "few/a").write_text("a")
    (project / "alias").symlink_to(project / "few")
    _, start = attempt()
    assert [(start / name).readlink() for name in ("many", "large", "alias")] == [
        project / "many",
        project / "large",
        Path("few"),
    ]
    copy, original = (start / "few/a").lstat(), (project / "few/a").stat()
    assert (copy.st_mtime_ns, copy.st_nlink) == (original.st_mtime_ns, 1)


def test_a_folder_of_data_does_not_crowd_out_the_others(attempt):
    for number in range(2500):
        (part := attempt.project / f"data/{number % 10}").mkdir(parents=True, exist_ok=True)
        (part / str(number)).touch()
    (attempt.project / "runs/one/checkpoints").mkdir(parents=True)
    _, start = attempt()
    assert (start / "runs/one/checkpoints").resolve().is_relative_to(start)
    assert sum(part.is_symlink() for part in (start / "data").iterdir()) == 3


def test_a_folder_that_submit_leaves_out_is_still_each_trial_s_own(lab):
    lab.write(".sweepignore", "out/")
    lab.write("out/old", "")
    lab.write("s.yaml", "command: sh -c 'echo 1 > out/new'\nsamples: 2")
    lab.expect("run", "s.yaml")
    assert (files(), (lab.folder / "out/new").exists()) == ({"out/new": "1\n"}, False)


def test_nothing_is_removed_or_written_through_a_link(attempt, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "x").write_text("precious")
    work, start = attempt()
    for name in ("cache", "out"):
        (start / name).mkdir()
        (start / name / "x").write_text("the trial's")
    (attempt.files / "out").symlink_to(outside)
    (start / "link").symlink_to(outside)
    work.close()

    (attempt.project / "cache").symlink_to(outside)
    work, start = attempt("cache")
    shutil.rmtree(start / "out")
    (start / "out").symlink_to(outside)
    work.close()
    assert (attempt.files / "cache/x").read_text() == "the trial's"

    work.tree.symlink_to(outside)
    work.close()
    assert [file.read_text() for file in outside.iterdir()] == ["precious"]
    assert not list(work.tree.parent.iterdir())


def test_a_study_in_a_copy_of_an_installed_package_trains_the_copy(lab):
    shutil.copytree(Path(agents.__file__).parent, lab.folder / "agents")
    lab.write("agents/training.py", "def train_agents(params, trial): return {'score': 111}")
    lab.write("agents/measures/__init__.py", "def measure_agents(params, trial): return {}")
    lab.write("s.yaml", "study: agents/study.py:train\nfixed: {arch: OC, corpus: synthetic}")
    lab.expect("run", "s.yaml")
    assert scores() == [111]
    said = " ".join(lab.expect("plan", "s.yaml", "--set", "study=agents").stderr.split())
    assert "not the copy in this folder. For the copy, write `study: agents/study.py:train`" in said
