"""What the store and MLflow keep of the code."""

import subprocess
from pathlib import Path

import pytest

import sweep
from sweep.code.archive import holds_secret


def test_each_version_is_kept_once_without_secrets_and_its_commit_is_in_mlflow(lab, without_report):
    def git(*words):
        line = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *words]
        return subprocess.run(line, check=True, capture_output=True, text=True).stdout.strip()

    lab.write(
        "a.py", "[open(name).read() for name in ('.env', 'login.yaml', 'c.yaml')]\n" + "print('{}')"
    )
    lab.write(".env", "KEY=s3cret-s3cret")
    lab.write("login.yaml", "api_key: s3cret-s3cret")
    lab.write("c.yaml", "lr: 1")
    lab.write("s.yaml", "command: python a.py")
    for words in (["init", "-b", "idea"], ["add", "a.py"], ["commit", "-m", "First"]):
        git(*words)
    for samples in (1, 2, 3):
        lab.write("a.py", (lab.folder / "a.py").read_text() + "\n# edited" * (samples == 3))
        lab.expect("run", "s.yaml", "--set", f"samples={samples}", "--keep-finished")

    kept = lab.home / "sweeps/s/code"
    by_key = {run.data.tags["sweep.trial"]: run.data.tags for run in lab.mlflow_runs()}
    first, same, last = (by_key[key]["sweep.code"] for key in sweep.runs("s")["trial"])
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
