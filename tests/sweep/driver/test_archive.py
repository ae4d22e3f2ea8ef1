"""What the store and MLflow keep of the code."""

import subprocess

import sweep

KEY = "-".join(["s3cret"] * 2)


def test_each_version_is_kept_once_without_secrets_and_its_commit_is_in_mlflow(lab, without_report):
    def git(*words):
        line = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *words]
        return subprocess.run(line, check=True, capture_output=True, text=True).stdout.strip()

    lab.write(
        "a.py", "[open(name).read() for name in ('.env', 'login.yaml', 'c.yaml')]\n" + "print('{}')"
    )
    lab.write(".env", f"KEY={KEY}")
    lab.write("login.yaml", f"api_key: {KEY}")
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
        f"{version}/{name}"
        for version in (first, last)
        for name in ("a.py", "c.yaml", "login.yaml")
    }
    assert (kept / last / "a.py").read_text().endswith("# edited")
    assert (kept / last / "login.yaml").read_text().startswith("api_key: <secret-")
    assert not any(b"s3cret" in f.read_bytes() for f in lab.home.rglob("*") if f.is_file())
    tags = [each.data.tags for each in sorted(lab.mlflow_runs(), key=lambda r: r.info.start_time)]
    found = [
        [each[f"mlflow.source.git.{n}"] for n in ("commit", "branch", "dirty")] for each in tags
    ]
    assert found == [
        [git("rev-parse", "HEAD"), "idea", is_dirty] for is_dirty in ("false", "false", "true")
    ]
