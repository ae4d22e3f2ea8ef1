"""The story of one `sweep submit`."""

import json
import os
import re
import shlex
from pathlib import Path

from rich.filesize import decimal

from analysis.validation import Complaint
from sweep.backend.jobs import Jobs
from sweep.cluster import package
from sweep.cluster.jobs import SWEEP_LABEL, exit_code, follow, jobs_of
from sweep.cluster.package import logins
from sweep.code.archive import GIT_VARIABLE, git_facts
from sweep.config import registry
from sweep.config.datasets import datasets_among
from sweep.config.dependencies import IGNORE_FILE, dependencies
from sweep.config.secrets import named_variables
from sweep.config.source import Source
from sweep.driver.plan import check, check_file
from sweep.screen import count, say, warn
from sweep.study import Dataset, InputError
from sweep.tracking import location
from sweep.values import digest

_ACCEPTED = re.compile(r"(?m)^(Running|Waiting) ")  # said once the checks and `prepare` have passed
_VERDICT_SECONDS = 180


def submit(source: Source, address: str, keeps_finished: bool = False) -> int:
    """Send the sweep, and stay until the head has accepted it. Returns the exit code."""
    file = check_file(source)
    _check_storage(source, file.storage)
    datasets, code = _check(source)
    sweep_file, contents = _files(source, code)
    contents |= _data(datasets, room=package.MAX_BYTES - package.size(contents))
    location.chosen_uri()  # which refuses one that cannot work
    passed_on = logins(os.environ, file.storage) | named_variables(source, file)

    jobs = Jobs(address)
    where = f"{shlex.quote(file.name)} --address {jobs.address}"
    earlier = jobs_of(jobs, file.name)
    if running := [job for job in earlier if not job.is_over]:
        raise InputError(
            f"`{file.name}` is already running there, as job {running[0].id}. "
            f"Wait for it, or end it with: sweep stop {where}"
        )
    say(f"Sending {count(len(contents), 'file')}, {decimal(package.size(contents))}.")
    if names := [name for name, value in passed_on.items() if value]:
        say(f"Passing on {', '.join(names)}.")
    git = {GIT_VARIABLE: json.dumps(git_facts(source.folder))}
    job = _job_id(file.name, {job.id for job in earlier})
    with package.packed(contents, passed_on | git) as archive:
        options = ["--keep-finished"] * keeps_finished
        command = package.head_command("run", file.name, sweep_file, *options)
        jobs.submit(job, command, archive, {SWEEP_LABEL: file.name})

    latest = follow(jobs, job, lambda text: say(text.rstrip("\n")), _ACCEPTED, _VERDICT_SECONDS)
    if latest.is_over:
        return exit_code(latest)
    print(job)
    if not _ACCEPTED.search(jobs.log(job)):
        say("The head is still checking or preparing. `sweep logs` will show if that fails.")
    say("The sweep goes on without this machine.")
    for action in ("status", "logs", "pull", "stop"):
        say(f"  sweep {action} {where}")
    return 0


def _check(source: Source) -> tuple[list[Dataset], set[Path] | None]:
    """Returns the data sets that packages and the study declare, and the study's own files."""
    code = None
    declared: list[object] = [*registry.datasets().values()]
    try:
        sweep = check(source)
        declared += vars(sweep.study.module).values()
        code = {path.resolve() for path in sweep.study.files() | sweep.class_files}
    except InputError as error:
        if not (missing := re.search(r"ModuleNotFoundError: No module named '(.+?)'", str(error))):
            raise
        warn(f"this machine lacks `{missing[1]}`, so the head will check the study.")
    return datasets_among(declared), code


def _check_storage(source: Source, storage: str | None) -> None:
    """Each submission replaces the sweep file's folder on the head, and all that is in it."""
    if storage and not storage.startswith(("s3://", "/", "~")):
        problem = (
            "on a cluster, give the absolute path that all nodes share, or s3://BUCKET/PREFIX."
        )
        raise source.refusal(Complaint(("storage",), problem))


def _files(source: Source, code: set[Path] | None) -> tuple[str, dict[str, Path | bytes]]:
    """The sweep file's place in the package, and the package's share of the user's files."""
    if (found := dependencies(source, code)).withheld:
        say(found.note, "yellow")

    def place(path: Path) -> str:
        return f"{package.FILES}/{os.path.relpath(path, found.root)}"

    label = Path(source.label)
    sweep_file = place(source.folder / (label.name if label.is_file() else f"{label.name}.yaml"))
    contents: dict[str, Path | bytes] = {place(path): path for path in found.files}
    # With the overrides. `source.text` is YAML, which the head would refuse in a .json file.
    is_json = sweep_file.lower().endswith(".json")
    contents[sweep_file] = (json.dumps(source.data, indent=2) if is_json else source.text).encode()
    if (size := package.size(contents)) > package.MAX_BYTES:
        largest = package.largest(contents, below=str(Path(sweep_file).parent))
        raise InputError(
            f"the sweep's files come to {decimal(size)}, and a Ray job carries at most "
            f"{decimal(package.MAX_BYTES, precision=0)}. The largest: {largest}. List what the "
            f"sweep does not need in {source.folder / IGNORE_FILE}. Put large data on the cluster, "
            "and give its absolute path there."
        )
    return sweep_file, contents


def _data(datasets: list[Dataset], room: int) -> dict[str, Path]:
    contents: dict[str, Path] = {}
    for dataset in datasets:
        if not dataset.path.exists():
            continue
        more = {f"{package.DATA}/{dataset.filename}": dataset.path}
        if package.size(contents | more) > room:
            warn(f"{dataset.path} is too large to send. If it is needed, fetch it on the head.")
            continue
        try:
            dataset.read()
        except InputError as error:
            warn(f"{dataset.name} is not sent: {error}")
        else:
            contents |= more
    return contents


def _job_id(name: str, taken: set[str]) -> str:
    """The same for two submissions at one moment, so that Ray refuses the second."""
    stem = re.sub(r"[^A-Za-z0-9-]", "", name)[:40]
    stem = stem if stem == name else f"{stem}_{digest(name)[:6]}"
    return next(id for n in range(1, len(taken) + 2) if (id := f"sweep-{stem}-{n}") not in taken)
