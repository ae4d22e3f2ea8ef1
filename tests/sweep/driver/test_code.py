"""One version of the code for each `sweep run`. Each edit comes after the first trial."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import agents
import sweep
from sweep.driver import run
from sweep.store.snapshot import holds_secret

EDIT = "sed -i s/111/999/ {}".format
PRINT = "import json\nprint(json.dumps({{'score': {}}}))".format


@pytest.fixture
def lab(lab, monkeypatch):
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 1, "GPU": 0}')
    monkeypatch.setattr(run, "_report", lambda sweep, stored, out, _: out.mkdir(exist_ok=True))
    return lab


def said(result):
    return " ".join(result.stderr.split())


def scores_and_versions(lab):
    runs = {each.data.tags["sweep.trial"]: each.data.tags for each in lab.mlflow_runs()}
    table = sweep.runs("s")
    return table["score"].tolist(), [runs[key]["sweep.code"] for key in table["trial"]]


LATE = "def train(params, trial):\n    from parts.late import VALUE\n    return {'score': VALUE}"
SPAWNING = """
import multiprocessing
def value():
    return 111
def train(params, trial):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return {"score": pool.apply(value)}
"""
SPAWNING_SCRIPT = (
    f"{SPAWNING}\nif __name__ == '__main__':\n    print(str(train(0, 0)).replace(chr(39), chr(34)))"
)
CONFIGURED = """
from pathlib import Path
def train(params, trial):
    file = Path(__file__).with_name("conf") / "model.yaml"
    return {"score": int(file.read_text()) if file.exists() else 0}
"""
ECHO = """echo '{"score": 111}'"""
FROZEN = {
    "a script": ("command: python a.py", {"a.py": PRINT(111)}),
    "a module": ("command: python -m pkg.a", {"pkg/__init__.py": "", "pkg/a.py": PRINT(111)}),
    "a late import": ("study: a.py:train", {"a.py": LATE, "parts/late.py": "VALUE = 111"}),
    "a spawned process": ("study: a.py:train", {"a.py": SPAWNING}),
    "a script's spawned process": ("command: python a.py", {"a.py": SPAWNING_SCRIPT}),
    "configuration": ("study: a.py:train", {"a.py": CONFIGURED, "conf/model.yaml": "111"}),
    "configuration beside tee and cp": (
        "command: sh a.sh",
        {
            "a.sh": "python a.py --config c.json 2>&1 | tee log\nmkdir -p out; cp a.py out/a.py;:",
            "a.py": PRINT("json.load(open('c.json'))"),
            "c.json": "111",
        },
    ),
    "a launcher that sets PYTHONPATH": (
        "command: python a.py",
        {
            "a.py": "import os, subprocess, sys\n"
            "subprocess.run([sys.executable, 'b.py'], env=os.environ | {'PYTHONPATH': 'src'})",
            "b.py": "import e\n" + PRINT("e.E"),
            "src/e.py": "E = 111",
        },
    ),
    "a script that asks if it is sourced": (
        "command: bash a.sh",
        {"a.sh": "./b.sh", "b.sh": f"#!/bin/bash\n(return 0 2>/dev/null) || {ECHO}"},
    ),
    "a shell script": ("command: sh a.sh", {"a.sh": ECHO}),
    "what a shell script runs": (
        "command: bin/a.sh",
        {
            "bin/a.sh": '#!/bin/bash -e\ncd "$(dirname "${BASH_SOURCE[0]}")"\n./b.sh',
            "bin/b.sh": '#!/bin/bash\nsource "$(dirname "$0")/c.sh"\n'
            "PYTHONPATH=../lib python d.py $C",
            "bin/c.sh": "C=111",
            "bin/d.py": "import sys, e\n" + PRINT("(int(sys.argv[1]) + e.E + 111) // 3"),
            "lib/e.py": "E = 111",
        },
    ),
}


@pytest.mark.parametrize("change", [EDIT, "rm -r {}".format], ids=["edited", "deleted"])
@pytest.mark.parametrize("case", FROZEN)
def test_every_trial_runs_the_code_that_the_command_started_with(lab, case, change):
    target, files = FROZEN[case]
    lab.write("s.yaml", f"{target}\nsamples: 2\nretries: 0")
    for name, text in files.items():
        lab.write(name, text).chmod(0o755)
    # A script that changes into its own folder needs that folder.
    tops = files if change is EDIT or "bin/a.sh" in files else {n.split("/")[0] for n in files}
    changed = [name for name in tops if change is EDIT or not name.endswith("b.sh")]
    result = lab.expect("run", "s.yaml", meanwhile=change(" ".join(changed)))
    scores, versions = scores_and_versions(lab)
    assert (scores, len(set(versions))) == ([111, 111], 1)
    assert "could not be frozen" not in said(result)
    if change is EDIT:  # the next command takes the edit up, and says so
        assert "2 finished trials ran with other code" in said(
            lab.expect("run", "s.yaml", "--set=samples=3")
        )
        scores, versions = scores_and_versions(lab)
        assert (scores[2], len(set(versions))) == (999, 2)


def test_a_script_has_its_usual_paths_and_writes_where_it_would(lab):
    script = """
        import json, os, sys
        from pathlib import Path
        here = Path(__file__).parent
        tally = json.loads(Path("tally.json").read_text()) + 1
        Path("tally.json").write_text(str(tally))
        (here / f"made-{tally}").touch()
        print(json.dumps({"data": (here / "data.txt").read_text(), "tally": tally, "seen": [
            __file__, sys.argv, sys.path[0], os.getcwd(), __name__, __spec__, __package__]}))
    """
    lab.write("src/a.py", script)
    lab.write("src/data.txt", "111")
    lab.write("tally.json", "0")
    lab.write("s.yaml", "command: python src/a.py\nsamples: 2")
    lab.expect("run", "s.yaml", meanwhile=EDIT("src/data.txt"))
    assert "other code" not in said(lab.expect("run", "s.yaml", "--set", "samples=3"))
    runs, src = sweep.runs("s"), lab.folder / "src"
    assert (runs["data"].tolist(), runs["tally"].tolist()) == (["111", "999", "999"], [1, 2, 3])
    usual = [str(src / "a.py"), ["src/a.py"], str(src), str(lab.folder), "__main__", None, None]
    assert runs["seen"].tolist() == [usual] * 3
    assert len(list(src.glob("made-*"))) == 3


@pytest.mark.parametrize(
    "script",
    [
        "echo $1 > out.json\npython a.py",
        'OUT=out.json; echo "$1" > "$OUT"; python a.py "$OUT"',
        'sed -i "s|.*|$1|" out.json && python a.py',
        'sed "s/json.load(.*json.))/$1/" a.py > made.py\npython made.py',
        "python b.py $1",
    ],
)
def test_a_file_that_another_program_writes_for_the_trial_is_read_as_written(lab, script):
    lab.write("out.json", "0")
    lab.write("made.py", PRINT(0))
    lab.write("a.sh", script)
    lab.write("a.py", read := PRINT("json.load(open('out.json'))"))
    lab.write("b.py", f"import os, sys\nos.system(f'echo {{sys.argv[1]}} > out.json')\n{read}")
    lab.write("s.yaml", "command: sh a.sh {n}\ngrid: {n: [1, 2]}")
    lab.expect("run", "s.yaml")
    assert sweep.runs("s")["score"].tolist() == [1, 2]


def test_a_frozen_file_that_trials_write_where_python_cannot_see_is_warned_of(lab):
    study = """
        import ctypes, json
        def train(params, trial):
            ctypes.CDLL(None).truncate(b"vocab.json", params["n"])
            return {"score": json.load(open("vocab.json"))}
    """
    lab.write("vocab.json", "1234")
    lab.sweep("grid: {n: [3, 2, 1]}", study)
    warning = "vocab.json kept changing just before trials read it"
    assert said(lab.expect("run", "s.yaml")).count(f"Warning: {warning}") == 1
    shutil.rmtree(lab.home / "sweeps")  # so that MLflow alone must tell
    lab.expect("export", "s", "--out", "runs.csv")
    assert warning in " ".join((lab.folder / "runs.sweep.yaml").read_text().split())


def test_a_script_s_own_text_and_variables_are_as_it_would_have_them_alone(lab, monkeypatch):
    lab.write("a.sh", "cat > job.env <<'END'\nPYTHONPATH=src\nEND")
    study = """
        import os
        os.environ["FLAGS"] += " --x"
        def train(params, trial):
            os.system("bash a.sh")
            return {"score": os.environ["FLAGS"]}
    """
    monkeypatch.setenv("FLAGS", "--w")
    lab.sweep("", study)
    lab.expect("run", "s.yaml")
    assert sweep.runs("s")["score"].tolist() == ["--w --x"]
    assert (lab.folder / "job.env").read_text() == "PYTHONPATH=src\n"


@pytest.mark.parametrize("name", ["local.py", "local.json"])
def test_a_file_that_appears_in_mid_sweep_is_an_edit(lab, name):
    study = f"""
        import os
        def train(params, trial):
            return {{"score": int(open("{name}").read()) if os.path.exists("{name}") else 111}}
    """
    lab.sweep("samples: 2", study)
    result = lab.expect("run", "s.yaml", meanwhile=f"echo 999 > {name}")
    scores, versions = scores_and_versions(lab)
    assert (scores, len(set(versions))) == ([111, 999], 2)
    assert f"Warning: {name} has changed" in said(result)
    assert not list(lab.home.rglob(name))


UNFROZEN = {
    "another language": ("command: perl a.pl", {"a.pl": """print '{"score": 111}'"""}),
    "an isolated Python": ("command: python -I a.py", {"a.py": PRINT(111)}),
    "read by a shell": ("command: sh a.sh", {"a.json": '{"score": 111}', "a.sh": "cat a.json"}),
    "copied by a shell": (
        "command: sh a.sh {dir}",
        {"a.json": '{"score": 111}', "a.sh": 'cp a.json "$1/a.json"; cat "$1"/*.json'},
    ),
    "an ignored module": (
        "study: a.py:train",
        {"parts/late.py": "VALUE = 111", "a.py": LATE, ".sweepignore": "parts"},
    ),
}


@pytest.mark.parametrize("case", UNFROZEN)
def test_an_edit_to_what_cannot_be_frozen_is_recorded_and_warned_of(lab, case):
    target, files = UNFROZEN[case]
    lab.write("s.yaml", f"{target}\nsamples: 3")
    for name, text in files.items():
        lab.write(name, text)
    edited = next(iter(files))
    result = lab.expect("run", "s.yaml", meanwhile=f"sleep 1; {EDIT(edited)}")
    scores, (first, second, third) = scores_and_versions(lab)
    assert scores == [111, 999, 999]
    assert first != second == third
    warning = f"Warning: {edited} has changed, and it could not be frozen"
    assert said(result).count(warning) == 1
    assert said(result).index(warning) < said(result).index("2/3 finished")
    lab.expect("export", "s", "--out", "runs.csv")
    beside = " ".join((lab.folder / "runs.sweep.yaml").read_text().split())
    assert f"{edited} changed while the sweep ran, so 2 runs" in beside


def test_each_version_is_kept_once_without_secrets_and_its_commit_is_in_mlflow(lab):
    def git(*words):
        line = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *words]
        return subprocess.run(line, check=True, capture_output=True, text=True).stdout.strip()

    lab.write(
        "a.py", "[open(name).read() for name in ('.env', 'login.yaml', 'c.yaml')]\n" + PRINT(111)
    )
    lab.write(".env", "KEY=s3cret-s3cret")
    lab.write("login.yaml", "api_key: s3cret-s3cret")
    lab.write("c.yaml", "lr: 1")
    lab.write("s.yaml", "command: python a.py")
    for words in (["init", "-b", "idea"], ["add", "a.py"], ["commit", "-m", "First"]):
        git(*words)
    for samples in (1, 2, 3):
        lab.write("a.py", (lab.folder / "a.py").read_text() + "\n# edited" * (samples == 3))
        lab.expect("run", "s.yaml", "--set", f"samples={samples}")

    kept = lab.home / "sweeps/s/code"
    first, same, last = scores_and_versions(lab)[1]
    assert first == same != last
    names = {str(file.relative_to(kept)) for file in kept.rglob("*.*")}
    assert names == {
        f"{version}/{name}" for version in (first, last) for name in ("a.py", "c.yaml")
    }
    assert (kept / last / "a.py").read_text().endswith("# edited")
    assert not any(b"s3cret" in f.read_bytes() for f in lab.home.rglob("*") if f.is_file())
    tags = [each.data.tags for each in sorted(lab.mlflow_runs(), key=lambda r: r.info.start_time)]
    found = [
        [each[f"mlflow.source.git.{n}"] for n in ("commit", "branch", "dirty")] for each in tags
    ]
    assert found == [
        [git("rev-parse", "HEAD"), "idea", is_dirty] for is_dirty in ("false", "false", "true")
    ]


@pytest.mark.parametrize(
    ("name", "text", "is_secret"),
    [
        ("secrets.yaml", "a: b", True),
        ("a.json", '{"password": "correct-horse"}', True),
        ("a.sh", "export WANDB_API_KEY=0123456789abcdef", True),
        ("a.py", 'login(token="abcdefghijkl")', True),
        ("a.toml", 'uri = "postgresql://me:pw@db/runs"', True),
        ("a.py", f'wandb.login(key="{"0a" * 20}")', True),
        ("a.py", f'HEADER = "Bearer {"x" * 30}"', True),
        ("a.yaml", "password: correcthorse  # prod", True),
        ("env.yaml", "name: CartPole\npassword: null", False),
        ("a.py", 'token = tokens[0]\napi_key = os.environ["API_KEY"]', False),
        ("tokenizer.json", '{"eos_token": "<|endoftext|>", "max_tokens": 100000000}', False),
    ],
)
def test_secrets_are_told_by_a_file_s_name_or_content(name, text, is_secret):
    assert holds_secret(Path(name), text.encode()) == is_secret


def test_a_study_in_a_copy_of_an_installed_package_trains_the_copy(lab):
    shutil.copytree(Path(agents.__file__).parent, lab.folder / "agents")
    lab.write("agents/training.py", "def train_agents(params, trial): return {'score': 111}")
    lab.write("agents/measures/__init__.py", "def measure_agents(params, trial): return {}")
    lab.write("s.yaml", "study: agents/study.py:train\nfixed: {arch: OC, corpus: synthetic}")
    lab.expect("run", "s.yaml")
    assert sweep.runs("s")["score"].tolist() == [111]
    installed = lab.expect("plan", "s.yaml", "--set", "study=agents")
    assert re.search("not the copy .* `study: agents/study.py:train`", said(installed))


def test_a_class_that_a_parameter_names_counts_in_the_version_with_its_imports(lab):
    lab.write(
        "a.py",
        "from sweep.study import load_class\nCLASS_PARAMS = ['model']\n"
        "def train(params, trial):\n    return {'score': load_class(params['model']).VALUE}",
    )
    lab.write("nets/one.py", "import base\nclass Net: VALUE = base.VALUE")
    lab.write("two/__init__.py", "class Net: VALUE = 2")
    lab.write("s.yaml", "study: a.py:train\ngrid: {model: ['nets/one.py:Net', 'two:Net']}")
    versions = []
    for value in (1, 333):  # Each is a new sweep, which has seen no file change.
        lab.write("nets/base.py", f"VALUE = {value}")
        lab.expect("run", "s.yaml")
        scores, (version, other) = scores_and_versions(lab)
        assert (scores, other) == ([value, 2], version)
        assert (lab.home / "sweeps/s/code" / version / "nets/base.py").is_file()
        versions.append(version)
        lab.expect("delete", "s", "--yes")
    assert versions[0] != versions[1]

    lab.expect("run", "s.yaml")
    lab.write("copy/one.py", "from base import Old as Net")
    lab.write("copy/base.py", "class Old: VALUE = 4\nclass New: VALUE = 5")
    more = "--set=grid.model=['nets/one.py:Net', 'two:Net', 'copy/one.py:Net']"
    assert "other code" not in said(lab.expect("run", "s.yaml", more))
    assert scores_and_versions(lab) == ([333, 2, 4], [versions[1]] * 3)
    lab.write("copy/one.py", "from base import New as Net")
    assert "other code" in said(lab.expect("run", "s.yaml", more))
