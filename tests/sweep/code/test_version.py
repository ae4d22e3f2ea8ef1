"""`sweep run` never mixes versions of code or data unasked, and stops for nothing else."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import sweep
from sweep.code import hashes
from sweep.driver import staging
from sweep.results.stored import find_sweep

SCRIPT = """
    import json, sys, helper
    if "--arm=b" in sys.argv:
        import only_b
    print(json.dumps({"score": float(open("data.csv").read())}))
"""


@pytest.fixture
def project(lab):
    files = {"t.py": SCRIPT, "helper.py": "", "only_b.py": "", "data.csv": "0.7", "notes.md": ""}
    for name, text in (files | {"s.yaml": "command: python t.py\ngrid: {arm: [a]}"}).items():
        lab.write(f"A/{name}", text)
    lab.expect("run", "A/s.yaml")
    return lab.folder / "A"


def scores():
    return sweep.runs("s")["score"].tolist()


def versions():
    return [record.code for record in find_sweep("s").records.values()]


BOTH = "--set=grid.arm=[a, b]"


@pytest.mark.parametrize("name", ["data.csv", "t.py", "helper.py"])
def test_a_change_stops_the_run_also_when_nothing_is_left_and_names_the_file(lab, project, name):
    with (project / name).open("a") as file:
        file.write("1")
    for more in ([], [BOTH]):
        said = lab.refusal("run", "A/s.yaml", *more)
        assert (
            f"1 finished trial of `s` ran with other code or data. This has changed: {name}."
            in said
        )
        assert ("`version: 2`" in said, "--keep-finished" in said) == (True, True)
    assert scores() == [0.7]


def test_a_higher_version_runs_afresh_and_keeps_both_copies_of_the_code(lab, project):
    (project / "data.csv").write_text("0.8")
    (before,) = versions()
    lab.expect("run", "A/s.yaml", "--set=version=2")
    assert (scores(), before in versions()) == ([0.8], False)
    assert len(list(lab.home.glob("sweeps/s/code/*/helper.py"))) == 2


def test_keep_finished_holds_for_that_change_alone_and_stays_in_the_notes(lab, project):
    (project / "data.csv").write_text("0.8")
    sweep.run("A/s.yaml", keep_finished=True)
    lab.expect("run", "A/s.yaml", BOTH)
    assert (scores(), len(set(versions()))) == ([0.7, 0.8], 2)
    assert find_sweep("s").notes() == [
        "With --keep-finished, this includes 1 run from before a change to data.csv."
    ]
    (project / "data.csv").write_text("0.9")
    assert "2 finished trials" in lab.refusal("run", "A/s.yaml", BOTH)


def test_a_touch_an_unused_file_a_move_and_the_sweep_file_are_no_change(lab, project):
    for name in ("t.py", "data.csv"):
        os.utime(project / name, (1, 1))
    for name in ("notes.md", "only_b.py", "s.yaml"):
        with (project / name).open("a") as file:
            file.write("\n# more")
    project.rename("moved")
    lab.expect("run", "moved/s.yaml", BOTH)
    assert (scores(), len(set(versions())), find_sweep("s").notes()) == ([0.7] * 2, 1, [])


def test_a_file_counts_only_for_the_trials_that_read_it(lab, project):
    lab.expect("run", "A/s.yaml", BOTH)
    (project / "only_b.py").write_text("# more")
    assert "1 finished trial " in lab.refusal("run", "A/s.yaml", BOTH)
    lab.expect("run", "A/s.yaml")


@pytest.mark.parametrize("script", ["t.py", "other.py"])
def test_another_project_s_sweep_of_the_same_name_is_stopped(lab, project, script):
    lab.write(f"B/{script}", "print('{\"score\": 0.3}')")
    lab.write("B/s.yaml", f"command: python {script}\ngrid: {{arm: [a]}}")
    assert f"They ran in {project}. For another sweep, set" in lab.refusal("run", "B/s.yaml")
    assert scores() == [0.7]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("python -c \"open('{abs}').read()\"", "far/a.bin"),
        ("sh -c 'cat ../far/$(basename $0)' /a.bin {where}", "../far"),
        ("cmp -s {abs} {abs}", "far/a.bin"),
        ("sh -c 'cat large.b* > /dev/null'", "large.bin"),
    ],
    ids=["opened", "in a named folder", "named", "behind a link"],
)
def test_data_outside_the_copy_count_too(lab, command, name):
    paths = [lab.write("far/a.bin", "1"), lab.write("A/large.bin", "1" * (2**20 + 1))]
    command = command.replace("{abs}", str(paths[0])).replace("{where}", "../far")
    lab.write("A/s.yaml", f"command: {command}")
    lab.expect("run", "A/s.yaml")
    for path in paths:
        path.touch()
    lab.expect("run", "A/s.yaml")
    for path in paths:
        with path.open("r+") as file:
            file.write("2")
    assert f"{name}.\n" in lab.refusal("run", "A/s.yaml")


def test_a_deleted_file_is_a_change(lab, project):
    (project / "helper.py").unlink()
    assert "This has changed: helper.py." in lab.refusal("run", "A/s.yaml")


def test_a_change_that_was_kept_in_one_version_stops_the_next(lab, project):
    (project / "data.csv").write_text("0.8")
    lab.expect("run", "A/s.yaml", "--keep-finished")
    lab.expect("run", "A/s.yaml", "--set=version=2")
    (project / "data.csv").write_text("0.7")
    assert "data.csv" in lab.refusal("run", "A/s.yaml", "--set=version=2")


def test_a_file_that_a_trial_edits_in_place_counts_and_a_retry_gets_the_user_s_fix(lab):
    lab.write("a.sh", 'sed -i "s/RATE/$1/" conf.json; grep -v wrong conf.json')
    lab.write("conf.json", '{"wrong": RATE}')
    lab.write("s.yaml", "command: sh a.sh {n}\ngrid: {n: [3]}\nretries: 0")
    lab.expect("run", "s.yaml", code=1)
    lab.write("conf.json", '{"score": RATE}')
    lab.expect("run", "s.yaml", "--keep-finished")
    assert scores() == [3]
    lab.write("conf.json", '{"score": 1RATE}')
    assert "This has changed: conf.json." in lab.refusal("run", "s.yaml")


def add_row(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("create table if not exists t(x); insert into t values (1)")


def add_text(path):
    with path.open("a") as file:
        file.write("1")


def add_shard(folder):
    folder.mkdir(exist_ok=True)
    pd.DataFrame({"x": [1]}).to_parquet(folder / f"{len(list(folder.iterdir()))}.parquet")


@pytest.mark.parametrize(
    ("name", "grow", "read"),
    [
        ("a.db", add_row, "sqlite3.connect(path).execute('select * from t')"),
        ("table", add_shard, "import pandas; pandas.read_parquet(path)"),
        ("named", add_shard, "[open(f'{params[\"at\"]}/{n}') for n in os.listdir(path)]"),
        (".data/a.txt", add_text, "open(path)"),
        ("corpora/a.txt", add_text, "open(os.environ['DATA_HOME'] + '/a.txt')"),
    ],
)
def test_data_count_however_python_reads_them(lab, monkeypatch, name, grow, read):
    (path := lab.folder / name).parent.mkdir(exist_ok=True)
    monkeypatch.setenv("DATA_HOME", str(lab.folder / "corpora"))
    grow(path)
    lab.write("A/a.py", f"import os, sqlite3\ndef f(params, trial):\n path = '{path}'\n {read}")
    lab.write("A/s.yaml", f"study: a.py:f\nfixed: {{at: {lab.folder / 'named'}}}")
    for _ in range(2):
        lab.expect("run", "A/s.yaml")
    grow(path)
    assert f"{name}.\n" in lab.refusal("run", "A/s.yaml")


def test_git_status_a_listing_and_a_word_that_names_a_folder_use_no_file(lab):
    script = "import os\nos.system('git status >&2')\n[os.path.isdir(n) for n in os.listdir()]"
    names = ["notes.md", "test/a.py", "large.bin"]
    for name, text in zip([*names, "a.py"], ["", "", "1" * (2**20 + 1), script], strict=True):
        os.utime(lab.write(name, text), (1, 1))
    lab.write("s.yaml", "command: python a.py --split test")
    subprocess.run("git init -q; git add notes.md test", shell=True, check=True)
    lab.expect("run", "s.yaml")
    for name in names:
        add_text(lab.folder / name)
    lab.expect("run", "s.yaml")


def test_a_large_file_is_read_once_for_its_hash(lab, monkeypatch):
    large = lab.write("large.bin", "1" * (2**20 + 1))
    first = hashes.hash_of(large, lab.folder / "hashes")
    monkeypatch.setattr(hashes, "_hash", lambda *_: "read again")
    assert hashes.hash_of(large, lab.folder / "hashes") == first
    large.touch()
    assert hashes.hash_of(large, lab.folder / "hashes") == "read again"


@pytest.mark.parametrize("shared", ["[]", "[../data.csv]"])
def test_data_that_change_in_mid_sweep_give_no_answer(lab, shared):
    lab.write("data.csv", "1")
    lab.write("A/a.py", "print('{\"score\": %s}' % open('../data.csv').read())")
    lab.write("A/s.yaml", f"command: python a.py\nsamples: 2\nshared: {shared}")
    said = lab.expect("run", "A/s.yaml", code=2, meanwhile="echo 2 > data.csv").stderr
    assert "../data.csv" in said.partition("Error: ")[2]
    if shared == "[]":
        lab.write("data.csv", "1")
        lab.expect("run", "A/s.yaml")
        assert scores() == [1, 1]


def test_what_prepare_read_counts_for_every_trial(lab):
    study = """
        def prepare(all_params, dir):
            (dir / "tokens").write_text(open("../corpus.txt").read())
        def train(params, trial):
            return {"score": (trial.prepared / "tokens").read_text()}
    """
    lab.write("corpus.txt", "old")
    lab.write("A/study.py", study)
    lab.write("A/s.yaml", "study: study.py:train")
    lab.expect("run", "A/s.yaml")
    lab.write("corpus.txt", "new")
    assert "changed: ../corpus.txt." in lab.refusal("run", "A/s.yaml", "--set=samples=2")


@pytest.mark.parametrize(("flags", "score"), [([], "new"), (["--keep-finished"], "old")])
def test_an_unfinished_trial_starts_again_after_a_change_unless_asked(lab, flags, score):
    study = """
        def train(params, trial):
            trial.save(state := trial.restore() or "old")
            open("diary", "a").write(state)
            assert False
            return {"score": state}
    """
    lab.sweep("retries: 0", study)
    lab.expect("run", "s.yaml", code=1)
    lab.sweep("retries: 0", study.replace("old", "new").replace("False", "True"))
    said = lab.expect("run", "s.yaml", *flags).stderr
    trial, stored = sweep.trial("s", "#0"), find_sweep("s")
    assert (trial.results["score"], "will start again" in said) == (score, not flags)
    assert (trial.dir / "diary").read_text() == ("oldold" if flags else "new")
    assert len(list(trial.dir.parent.glob("*.outdated"))) == (0 if flags else 2)
    assert stored.state[trial.key].is_mixed == bool(flags)


def test_a_class_that_a_parameter_names_counts_with_its_imports(lab):
    study = """
        from sweep.study import load_class
        CLASS_PARAMS = ["model"]
        def train(params, trial):
            return {"score": load_class(params["model"]).VALUE}
    """
    lab.write("nets/one.py", "import base\nclass Net: VALUE = base.VALUE")
    lab.write("nets/base.py", "VALUE = 1")
    lab.write("two.py", "class Net: VALUE = 2")
    lab.sweep("grid: {model: ['nets/one.py:Net']}", study)
    lab.expect("run", "s.yaml")
    lab.expect("run", "s.yaml", "--set=grid.model=['nets/one.py:Net', 'two:Net']")
    assert (scores(), len(set(versions()))) == ([1, 2], 1)
    lab.write("nets/base.py", "VALUE = 333")
    assert "nets/base.py" in lab.refusal("run", "s.yaml")


def test_an_installed_study_counts_as_a_whole_but_not_if_sweeplab_brings_it(lab, monkeypatch):
    module = lab.write("env/site-packages/mine/__init__.py", "def train(params, trial): ...")
    monkeypatch.syspath_prepend(module.parents[1])
    lab.write("A/s.yaml", "study: mine:train")
    lab.expect("run", "A/s.yaml")
    module.write_text("def train(params, trial): return {}")
    assert "This has changed: the package mine." in lab.refusal("run", "A/s.yaml")

    monkeypatch.setattr(staging, "is_the_products", lambda _: True)
    for edition in ("0.3", "0.4"):
        module.write_text(f"def train(params, trial): {edition}")
        monkeypatch.setattr(staging.version, "installed", edition.__str__)
        lab.expect("run", "A/s.yaml", "--set=name=bundled")


@pytest.mark.parametrize("release", ["0.1", "0.2"])
def test_an_edit_is_noticed_in_the_store_of_an_earlier_release(lab, release):
    stored = Path(__file__).parents[1] / "fixtures/stores" / release
    shutil.copytree(stored, lab.folder, dirs_exist_ok=True)
    with (lab.folder / "study.py").open("a") as study:
        study.write("# more")
    named = "study.py" if release == "0.2" else "the code"
    assert f"This has changed: {named}." in lab.refusal("run", "paired.yaml")
    for flags in (["--keep-finished"], []):
        lab.expect("run", "paired.yaml", *flags)
