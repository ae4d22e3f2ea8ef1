"""Every use of Ray's internals. They are why pyproject.toml holds it to one minor release."""

import os
import re
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import ray
import requests
from ray._private.node import Node
from ray._private.services import wait_for_node
from ray._private.state import state
from ray.exceptions import RayActorError, RayError, RayTaskError

_START_SECONDS = 30
_start_node = Node.start_ray_processes


def outlast_killed_workers() -> None:
    """Tune itself crashes on any other error than these two, as on a kill for want of memory."""
    from ray.air.execution._internal.actor_manager import RayActorManager  # which loads slowly

    usual = RayActorManager._actor_task_failed

    def failed(self: RayActorManager, tracked_actor_task: Any, exception: Exception) -> None:
        if not isinstance(exception, RayActorError | RayTaskError):
            exception = RayActorError(error_msg=str(exception))
        usual(self, tracked_actor_task, exception)

    RayActorManager._actor_task_failed = failed  # type: ignore[method-assign]


def start_no_services() -> None:
    """One machine needs no autoscaler, dashboard or copy of the logs, and each takes a second."""
    for service in ("monitor", "api_server", "log_monitor"):
        setattr(Node, f"start_{service}", lambda *_, **__: None)
    # The node's agent is then that of `pip install ray`, which serves no metrics.
    ray._private.utils.get_dashboard_dependency_error = ImportError


def load_tune_while_starting() -> None:
    """Ray would wait idly for the node's agents, and look for them only once a second."""

    def start(self: Node) -> None:
        _start_node(self)  # type: ignore[no-untyped-call]
        import_module("ray.tune")
        wait_for_node(self.gcs_address, self.plasma_store_socket_name, _START_SECONDS)

    Node.start_ray_processes = start  # type: ignore[method-assign]


def pass_on_no_variables() -> None:
    """Tune would put our AWS keys over a node's own, and any variable makes a worker load twice."""
    from ray.tune.execution import class_cache

    class_cache.DEFAULT_ENV_VARS.clear()
    class_cache.ENV_VARS_TO_PROPAGATE.clear()


def count_no_callbacks() -> None:
    """For usage statistics, which are off, Tune would import MLflow, W&B and their like."""
    from ray.air._internal import usage

    usage.tag_callbacks = lambda callbacks: False


def cards_of_node() -> tuple[str, ...]:
    """Called in a worker, whose own variables name only the cards that it was given."""
    own = ray.get_runtime_context().get_node_id()
    count = int(state.total_resources_per_node()[own].get("GPU", 0))
    names = ray._private.worker.global_worker.original_visible_accelerator_ids.get("GPU")
    return tuple(map(str, names or range(count)))[:count]


def group_near(node_id: str | None, bundles: Any, selector: Any) -> Any:
    """A placement group that goes elsewhere if this node is full or gone."""
    return ray.util.placement_group(
        bundles, "STRICT_PACK", _soft_target_node_id=node_id, bundle_label_selector=selector
    )


def actor_of(trial: Any) -> Any:
    """Tune gives a callback no other way to say anything to a running trial."""
    return trial.temporary_state.ray_actor


def forget(trial: Any, trials: list[Any]) -> None:
    """A callback is handed Tune's own list of trials, which Tune walks at every step."""
    trials.remove(trial)


def error_of(trial: Any) -> str:
    """Tune's `get_error` reads a copy of this file, which is made only now and then."""
    with suppress(OSError):
        return Path(trial.error_file).read_text(errors="replace").partition("\n")[2]
    return ""


def autoscaler_groups() -> list[tuple[Any, int]]:
    """The resources and greatest number of each kind of node, also of kinds that have none yet."""
    reported = state.get_cluster_config()
    return [(g.resources, g.max_count) for g in reported.node_group_configs] if reported else []


def failed_launches() -> list[tuple[int, str, str]]:
    """The time, kind of node and reason of each, as `ray status` has them."""
    from ray.autoscaler.v2.sdk import get_cluster_status

    try:
        failed = get_cluster_status(ray.get_runtime_context().gcs_address).failed_launches
    except RayError:  # a busy head may not answer in time
        return []
    return [(it.failed_ts_s or 0, it.ray_node_type_name, it.details or "") for it in failed]


def logged_launch_error(session: Path, kind: str) -> str:
    """The launcher's autoscaler leaves the cloud's own words out of its reason, but logs them."""
    with suppress(OSError), (session / "logs/monitor.log").open("rb") as log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - 1_000_000))
        pattern = rf"Failed to launch \d+ nodes of type {re.escape(kind)}: (.*)"
        return str(["", *re.findall(pattern, log.read().decode(errors="replace"))][-1])
    return ""


def job_client(address: str, seconds: float) -> Any:
    """Ray's own waits for ever on a host that does not answer."""
    from ray.job_submission import JobSubmissionClient  # which no worker should have to load

    class Impatient(JobSubmissionClient):
        patience = seconds

        def _do_request(self, method: str, endpoint: str, **options: Any) -> Any:
            try:
                return super()._do_request(method, endpoint, timeout=self.patience, **options)
            except (requests.RequestException, UnicodeError) as error:  # Ray would hide which
                raise RequestFailed(error) from None

    return Impatient(address)


class RequestFailed(Exception):
    """Holds the error of `requests`."""
