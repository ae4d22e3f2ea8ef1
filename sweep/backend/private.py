"""Every use of Ray's internals. They are why pyproject.toml holds it to one minor release."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import requests
from ray._private.state import state
from ray.exceptions import RayActorError, RayTaskError
from ray.job_submission import JobSubmissionClient


def outlast_killed_workers() -> None:
    """Tune itself crashes on any other error than these two, as on a kill for want of memory."""
    from ray.air.execution._internal.actor_manager import RayActorManager  # which loads slowly

    usual = RayActorManager._actor_task_failed

    def failed(self: RayActorManager, tracked_actor_task: Any, exception: Exception) -> None:
        if not isinstance(exception, RayActorError | RayTaskError):
            exception = RayActorError(error_msg=str(exception))
        usual(self, tracked_actor_task, exception)

    RayActorManager._actor_task_failed = failed  # type: ignore[method-assign]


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


class ImpatientClient(JobSubmissionClient):
    """Ray's own waits for ever on a host that does not answer."""

    patience = 10

    def _do_request(self, method: str, endpoint: str, **options: Any) -> Any:
        try:
            return super()._do_request(method, endpoint, timeout=self.patience, **options)
        except (requests.RequestException, UnicodeError) as error:  # Ray would hide which it was
            raise RequestFailed(error) from None


class RequestFailed(Exception):
    """Holds the error of `requests`."""
