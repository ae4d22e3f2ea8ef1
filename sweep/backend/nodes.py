"""Starting or joining Ray, and what the backend asks of its nodes."""

import os
import re
import signal
import socket
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import ray
from ray.exceptions import AuthenticationError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from analysis.io import yaml12
from sweep.backend import private
from sweep.backend.resources import Node
from sweep.study import InputError
from sweep.worker import cards, gpu, node
from sweep.worker.job import Access, Job
from sweep.worker.processes import signal_descendants

_LAUNCHER_FILE = "~/ray_bootstrap_config.yaml"
_T = TypeVar("_T")
_STARTS = 3
_RECENT_SECONDS = 600


def start() -> None:
    """Ray gives its processes 15 to 30 s to come up, and a busy machine may need another go."""
    slices = _count_slices()
    private.start_no_services()
    private.load_tune_while_starting()
    # Or else Ray would start a worker for every core, however few trials fit.
    os.environ.update(RAY_enable_worker_prestart="0", RAY_prestart_worker_first_driver="0")
    for tries_left in reversed(range(_STARTS)):
        try:
            ray.init(address="local", include_dashboard=False, num_gpus=slices)
            return
        except Exception:  # Ray has no narrower type for this
            if not tries_left:
                raise
            traceback.print_exc()
            ray.shutdown()
            signal_descendants(signal.SIGKILL)


def _count_slices() -> int | None:
    """Ray counts a card with MIG slices once. It hands out the names that it finds in the list."""
    names = [card.names[0] for card in cards.visible()]
    if not any(name.startswith("MIG-") for name in names):
        return None
    os.environ[cards.VISIBLE] = ",".join(names)
    return len(names)


def join(address: str) -> None:
    try:
        if address != "auto":  # Ray itself would go on trying for many minutes
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        ray.init(address=address, log_to_driver=False)
    except AuthenticationError:
        raise InputError(
            f"--address {address}: the cluster refused the token. Set RAY_AUTH_TOKEN or "
            "RAY_AUTH_TOKEN_PATH as it was for `ray start --head`."
        ) from None
    except (OSError, RuntimeError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise InputError(
            f"--address {address}: no Ray cluster could be joined ({reason}). On its head, give "
            "`auto` or the address that `ray start --head` printed. Elsewhere, use `sweep submit`."
        ) from None


def live() -> list[Node]:
    listed = ray.nodes()  # type: ignore[no-untyped-call]
    return [_node(entry["Resources"], id=entry["NodeID"]) for entry in listed if entry["Alive"]]


def launchable() -> list[Node] | None:
    """The kinds of node that an autoscaler may add, each with how many. None if that is unknown."""
    # Ray's own autoscaler reports none, but the launcher leaves its settings on the head.
    if not (kinds := private.autoscaler_groups()):
        file = Path(_LAUNCHER_FILE).expanduser()
        config = (file.is_file() and yaml12.Document(file.read_text(), str(file)).value) or {}
        kinds = [
            (kind.get("resources") or {}, kind.get("max_workers", config.get("max_workers", -1)))
            for name, kind in config.get("available_node_types", {}).items()
            if name != config.get("head_node_type")
        ]
        # An autoscaler knows its nodes by this variable, which KubeRay sets in every pod.
        if not config and "RAY_CLOUD_INSTANCE_ID" in os.environ:
            return None
        if kinds and not any(has for has, _ in kinds):  # the file does not write them out
            return None
    return [_node(has, count=most if most > 0 else 1000) for has, most in kinds if most]


def launch_failure() -> str:
    """Why the autoscaler has lately failed to start a node, if it has."""
    when, kind, reason = max(private.failed_launches(), default=(0, "", ""))
    if time.time() - when > _RECENT_SECONDS:
        return ""
    reason = re.sub(r"^launch failed with .* request id \S+: ?", "", reason)
    reason = reason or private.logged_launch_error(node_scratch().parent, kind)
    reason = " ".join(reason.split())[:400].rstrip(".") or "its monitor.log may say why"
    return f"the autoscaler cannot start a `{kind}` node: {reason}"


def check(ids: list[str], access: Access) -> None:
    found = _first_problem(ids, lambda it: node.obstacle(it, waits_out_outage=False), access)
    if found:
        raise InputError("the node {} {}".format(*found))


def gpu_obstacle(ids: list[str]) -> str | None:
    """Ray hides no card from a task that asks for none, so all are tried."""
    found = _first_problem(ids, lambda _: gpu.obstacle(os.environ), None)
    return found and "on the node {}, {}".format(*found)


def card_gigabytes(ids: list[str]) -> float:
    return min((size for _, size in _answers(ids, lambda _: cards.least_gigabytes())), default=0)


def _first_problem(
    ids: list[str], find: Callable[[Any], str | None], argument: Any
) -> tuple[str, str] | None:
    return next(((name, found) for name, found in _answers(ids, find, argument) if found), None)


def _answers(
    ids: list[str], find: Callable[[Any], _T], argument: Any = None
) -> Iterator[tuple[str, _T]]:
    """Ask all the nodes at once. Each answer is one's address, and what it has found."""
    names = {n["NodeID"]: n["NodeManagerAddress"] for n in ray.nodes()}  # type: ignore[no-untyped-call]
    answers = {each: _on(each, find, argument) for each in ids}
    for node_id, answer in answers.items():
        try:
            yield names[node_id], ray.get(answer)
        except RayTaskError as error:
            cause = str(error).strip().rpartition("\n")[2]
            problem = f"cannot run sweeplab ({cause}). Install it on every node."
            raise InputError(f"the node {names[node_id]} {problem}") from None
        except RayError:
            continue  # gone meanwhile


def examine(node_id: str, job: Job, lacked_memory: bool) -> str | None:
    """The last output of a trial whose worker has died, or None if it is not to blame.

    Ray's error does not tell whether the whole node has died. Ray may learn that much later.
    """
    if node_id == ray.get_runtime_context().get_node_id():
        return node.salvage(job, node_scratch(), lacked_memory)
    time.sleep(node.SHUTDOWN_SECONDS)
    try:
        asked = _on(node_id, lambda job: node.salvage(job, node_scratch(), lacked_memory), job)
        output: str | None = ray.get(asked)
        return output
    except RayTaskError:
        return ""
    except RayError:
        return None


def node_scratch() -> Path:
    """A folder that the workers of one node share, and that goes with Ray's own files."""
    context = ray.get_runtime_context()
    return Path(context.get_temp_dir(), context.get_session_name(), "sweeplab")


def _node(resources: Any, **rest: Any) -> Node:
    return Node(resources.get("CPU", 0), resources.get("GPU", 0), **rest)


def _on(node_id: str, function: Callable[[Any], Any], argument: Any) -> Any:
    """A lambda travels by value, which spares the node this module's imports."""
    there = NodeAffinitySchedulingStrategy(node_id, soft=False)
    options: Any = {"num_cpus": 0, "max_calls": 1, "scheduling_strategy": there}
    return ray.remote(**options)(function).remote(argument)
