"""What a job does on the head: `python -m sweep.cluster.head run|status|pull …`, in its package."""

import base64
import filecmp
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from analysis.io.atomic import replacing
from sweep.cluster import package
from sweep.config.datasets import data_folder
from sweep.store.folder import SweepFolder, home, make_private
from sweep.store.journal import holding
from sweep.study import InputError

ANSWER = "The answer: "
TABLE = "runs.csv"
_SWEEP = [sys.executable, "-P", "-m", "sweep"]


def main(action: str, *arguments: str) -> None:
    opened = _leave_package()
    try:
        if action == "run":
            _run(opened, *arguments)
        answer = _pull(*arguments) if action == "pull" else _sweep("status", *arguments)
        print(ANSWER + json.dumps(answer))
    except (InputError, OSError) as error:
        print(f"Error: on the head, {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _leave_package() -> Path:
    """Become like a command typed in the head's home folder, where the default store then is."""
    (opened := Path.cwd()).chmod(0o700)  # Ray's temporary folder is open to all
    os.chdir(Path.home())
    paths = os.environ.pop("PYTHONPATH", "").split(os.pathsep)
    if others := [path for path in paths if path and Path(path).resolve() != opened]:
        os.environ["PYTHONPATH"] = os.pathsep.join(others)
    if os.environ.get("OMP_NUM_THREADS") == "1":  # by Ray's launcher, or else its job supervisor
        del os.environ["OMP_NUM_THREADS"]
    # Or else every worker would fetch the package, logins and all.
    job = json.loads(os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}"))
    os.environ["RAY_JOB_CONFIG_JSON_ENV_VAR"] = json.dumps(job | {"runtime_env": {}})
    return opened


def _run(opened: Path, name: str, sweep_file: str, *options: str) -> None:
    _take_logins(opened / package.LOGINS)
    # Ray deletes the package after the job, but `analyze` and `backfill` need the study later.
    kept = home() / "submitted" / name
    with holding(SweepFolder.named(name)):  # a run that was started by hand may be using it
        make_private(kept.parent)
        shutil.rmtree(kept, ignore_errors=True)
        shutil.copytree(opened / package.FILES, kept)
    _install_data(opened / package.DATA)
    file = kept / Path(sweep_file).relative_to(package.FILES)
    os.chdir(file.parent)
    os.execve(
        sys.executable,
        [*_SWEEP, "run", "--address", "auto", *options, "--", file.name],
        os.environ | {"SWEEP_HOME": str(kept.parents[1])},
    )


def _take_logins(file: Path) -> None:
    if file.exists():
        for name, value in json.loads(file.read_bytes()).items():
            os.environ.pop(name, None)
            value = str(sent) if (sent := file.with_name(name)).is_file() else value
            os.environ.update({} if value is None else {name: value})
        file.unlink()


def _install_data(sent: Path) -> None:
    """As `sweep data fetch` would. A read-only SWEEP_DATA gives way to one in the store."""
    usual = data_folder()
    try:
        _copy_missing(sent, usual)
    except OSError:
        own = home() / "data"
        _copy_missing(sent, own)
        for file in usual.rglob("*"):
            link = own / file.relative_to(usual)
            if file.is_file() and not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(file)
        usual = own
    os.environ["SWEEP_DATA"] = str(usual)


def _copy_missing(source: Path, target: Path) -> None:
    for file in source.rglob("*"):
        copy = target / file.relative_to(source)
        if file.is_file() and not (copy.exists() and filecmp.cmp(file, copy, shallow=False)):
            copy.parent.mkdir(parents=True, exist_ok=True)
            with replacing(copy) as output:
                output.write(file.read_bytes())


def _pull(name: str) -> dict[str, Any]:
    with TemporaryDirectory() as out:
        answer = _sweep("analyze", "--out", out, "--", name)
        answer["stderr"] = re.sub(r"(?m)^Report: .*\n", "", answer["stderr"])
        if answer["code"]:  # the `analysis` block may not fit the runs
            reason = answer["stderr"].replace("Error: ", "There is no report: ", 1)
            answer = _sweep("export", "--out", f"{out}/{TABLE}", "--", name)
            answer["stderr"] = answer["stderr"] if answer["code"] else reason
        files = [file for file in Path(out).rglob("*") if file.is_file()]
        encoded = {
            os.path.relpath(f, out): base64.b64encode(f.read_bytes()).decode() for f in files
        }
    return answer | {"files": encoded}


def _sweep(*arguments: str) -> dict[str, Any]:
    done = subprocess.run([*_SWEEP, *arguments], capture_output=True, text=True, errors="replace")
    return {"code": done.returncode, "stdout": done.stdout, "stderr": done.stderr}


if __name__ == "__main__":
    main(*sys.argv[1:])
