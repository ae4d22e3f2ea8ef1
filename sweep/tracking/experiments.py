"""A sweep's two experiments: one of its trials, and a companion with its plan and report."""

import getpass
import os
import re
import socket
import uuid
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType

from sweep.masking import Mask
from sweep.screen import say
from sweep.store.folder import COMPANION_SUFFIX, FORMAT, check_format
from sweep.store.plan import Plan
from sweep.study import InputError
from sweep.tracking import fields, location, private
from sweep.tracking.client import all_experiments, all_runs
from sweep.values import digest


def name_for(client: MlflowClient, sweep: str, owner: str) -> str:
    """`sweep`, or `sweep@ID` if another store has that name. No two share an experiment."""
    other = f"{sweep}@{owner[:8]}"
    return other if _find(client, other) or _owner(client, sweep, owner) != owner else sweep


def take_name(client: MlflowClient, sweep: str, owner: str) -> str:
    """In the store's own MLflow, the other was a sweep whose folder is gone, and it gives way."""
    if location.chosen_uri():
        if marked := _find(client, (name := name_for(client, sweep, owner)) + COMPANION_SUFFIX):
            companion_run(client, marked.experiment_id, name)  # refuses a later format
        elif name != sweep:
            say(f"MLflow has a `{sweep}` from another store, so these runs go to `{name}`.")
        return name
    if (former := _owner(client, sweep, owner)) != owner:
        for suffix, tags in (("", {}), (COMPANION_SUFFIX, {fields.OWNER_TAG: former})):
            if _find(client, sweep + suffix):
                number = open_experiment(client, sweep + suffix, tags)
                client.rename_experiment(number, f"{sweep}@{former[:8]}{suffix}")
        say(f"The runs of an earlier `{sweep}` in MLflow are now under `{sweep}@{former[:8]}`.")
    return sweep


def _owner(client: MlflowClient, sweep: str, asking: str) -> str:
    """`asking`, if the name is free. Releases up to 0.2 marked only the runs."""
    marked, main = _find(client, sweep + COMPANION_SUFFIX), _find(client, sweep)
    if marked and fields.OWNER_TAG in marked.tags:
        return str(marked.tags[fields.OWNER_TAG])
    runs = all_runs(client, main.experiment_id, ViewType.ACTIVE_ONLY) if main else ()
    journals = [journal for run in runs if (journal := run.data.tags.get(fields.JOURNAL_TAG))]
    return asking if asking in journals or not journals else str(journals[0])


def _find(client: MlflowClient, name: str) -> Experiment | None:
    return client.get_experiment_by_name(location.experiment_name(name))


def open_experiment(client: MlflowClient, name: str, tags: dict[str, str] | None = None) -> str:
    """The experiment's id. A deleted one is restored, since it would still block its name."""
    if (experiment := _find(client, name)) is None:
        # Left to itself, a database puts artifacts in ./mlruns, wherever that happens to be.
        place = (location.artifact_root() / uuid.uuid4().hex[:12]).as_uri()
        whose = {private.DESCRIPTION_TAG: f"Run by {user()} on {socket.gethostname()}."}
        return client.create_experiment(
            location.experiment_name(name),
            None if location.is_server() else place,
            private.KIND_TAG | whose | (tags or {}),
        )
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    for tag, value in (tags or {}).items():
        if experiment.tags.get(tag, value) != value:
            raise InputError(f"another store has just taken the name `{name}` in MLflow.")
        if tag not in experiment.tags:
            client.set_experiment_tag(experiment.experiment_id, tag, value)
    return str(experiment.experiment_id)


def user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # in a container whose user has no name
        return str(os.getuid())


def companion_run(client: MlflowClient, experiment_id: str, sweep: str) -> Run | None:
    """Refuses that of a later format, which must be neither read nor replaced."""
    for run in all_runs(client, experiment_id):
        if fields.PLAN_TAG in run.data.tags:
            found = fields.format_in(run.data.tags.get(fields.FORMAT_TAG, "1"))
            check_format(found, f"`{sweep}` in MLflow")
            return run
    return None


class Tracked(NamedTuple):
    sweep: str
    owner: str
    runs: Experiment
    companion: Experiment


def tracked_sweeps(client: MlflowClient) -> dict[str, Tracked]:
    """By name, or as NAME@ID where several stores have one of that name."""
    every, prefix, found = all_experiments(client), location.experiment_name(""), []
    for name in sorted(every):
        if name.startswith(prefix) and (marked := every.get(name + COMPANION_SUFFIX)):
            owner = marked.tags.get(fields.OWNER_TAG, "older")
            sweep = name.removeprefix(prefix).removesuffix(f"@{owner[:8]}")
            found.append(Tracked(sweep, owner, every[name], marked))
    counts = Counter(each.sweep for each in found)
    return {f"{t.sweep}@{t.owner[:8]}" if counts[t.sweep] > 1 else t.sweep: t for t in found}


def companion(client: MlflowClient, sweep: str, owner: str) -> Run:
    """The run for the plan and the report, which is made if there is none."""
    experiment_id = open_experiment(client, sweep + COMPANION_SUFFIX, {fields.OWNER_TAG: owner})
    run = companion_run(client, experiment_id, sweep) or client.create_run(
        experiment_id,
        tags={fields.PLAN_TAG: "", fields.FORMAT_TAG: str(FORMAT)},
        run_name="plan and report",
    )
    if run.info.lifecycle_stage == "deleted":
        client.restore_run(run.info.run_id)
    if run.info.status == "RUNNING":
        client.set_terminated(run.info.run_id)
    return run


def publish_plan(client: MlflowClient, run: Run, plan: Plan, mask: Mask) -> None:
    plan = plan.masked(mask)
    run_id, text = run.info.run_id, plan.to_json()
    if run.data.tags[fields.PLAN_TAG] != (version := digest(text)[:12]):
        client.set_tag(run_id, fields.FORMAT_TAG, str(FORMAT))
        client.log_text(run_id, plan.sweep_file, "sweep.yaml")
        client.log_text(run_id, text, fields.PLAN_FILE)
        client.set_tag(run_id, fields.PLAN_TAG, version)


_REPORT = "report"
_PAGE = f"{_REPORT}/report.html"


def report_place(client: MlflowClient, run: Run | None) -> str | None:
    """What follows the UI's address, if that companion run has a report."""
    files = private.artifacts_of(client, run.info).list_artifacts(_REPORT) if run else []
    has_page = any(each.path == _PAGE for each in files)
    return private.artifact_place(run.info, _PAGE) if run and has_page else None


def description(experiment: Experiment) -> str:
    """Without the link to its report."""
    text = experiment.tags.get(private.DESCRIPTION_TAG, "")
    return re.sub(r" \[Open the report\]\(#[^)]*\)", "", text)


def link_to_report(client: MlflowClient, experiment_id: str, run: Run) -> None:
    """In the experiment's description, after whatever its users have written there."""
    experiment, place = (
        client.get_experiment(experiment_id),
        private.artifact_place(run.info, _PAGE),
    )
    text = f"{description(experiment)} [Open the report]({place})"
    if text != experiment.tags.get(private.DESCRIPTION_TAG):
        client.set_experiment_tag(experiment_id, private.DESCRIPTION_TAG, text)


def publish_report(client: MlflowClient, run: Run, report: Path) -> None:
    """The new files go first, so that a failure never leaves MLflow without a report."""
    client.log_artifacts(run.info.run_id, str(report), _REPORT)
    artifacts: Any = private.artifacts_of(client, run.info)

    def drop_others(folder: str) -> None:
        for entry in artifacts.list_artifacts(folder):
            if not (report / entry.path.removeprefix(f"{_REPORT}/")).exists():
                artifacts.delete_artifacts(entry.path)
            elif entry.is_dir:
                drop_others(entry.path)

    drop_others(_REPORT)
