"""A cluster's job API, with its failures as messages that hold no secret."""

import logging
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from ray.exceptions import AuthenticationError

from sweep.backend.private import RequestFailed, job_client
from sweep.study import InputError

_EXAMPLE = "Give the URL of Ray's dashboard, as in http://127.0.0.1:8265."
_FIRST_SECONDS = 10
_LATER_SECONDS = 300  # enough to send the largest package over a slow line
_STOP_SECONDS = 60


@dataclass(frozen=True)
class RayJob:
    id: str
    labels: dict[str, str]
    state: str
    """`pending`, `running`, `stopped`, `succeeded` or `failed`."""
    exit_code: int | None

    @property
    def is_over(self) -> bool:
        return self.state not in ("pending", "running")


class Jobs:
    def __init__(self, address: str) -> None:
        self.address = _url(address)
        logging.getLogger("ray.dashboard.modules.dashboard_sdk").setLevel(logging.WARNING)
        # Ray prefers this variable, and then RAY_ADDRESS, to the address that it is given.
        os.environ["RAY_API_SERVER_ADDRESS"] = self.address
        try:
            self._client = job_client(self.address, _FIRST_SECONDS)
        except RequestFailed as failure:
            raise _unreached(self.address, failure.args[0]) from None
        except AuthenticationError:
            raise _refused(self.address) from None
        except (RuntimeError, requests.RequestException, LookupError, TypeError):
            raise InputError(f"{self.address} answers, but not as Ray. {_EXAMPLE}") from None
        self._client.patience = _LATER_SECONDS

    def all(self) -> list[RayJob]:
        """The oldest first. A head that starts again has forgotten them."""
        found = sorted(self._ask("list_jobs"), key=lambda details: details.start_time or 0)
        return [_job(details) for details in found if details.submission_id]

    def get(self, job: str) -> RayJob:
        return _job(self._ask("get_job_info", job))

    def submit(self, job: str, command: str, package: Path, labels: Mapping[str, str]) -> None:
        """`command` runs on the head, in a folder that holds the contents of the zip `package`."""
        variables = {"RAY_JOB_STOP_WAIT_TIME_S": str(_STOP_SECONDS)}
        self._ask(
            "submit_job",
            submission_id=job,
            entrypoint=command,
            runtime_env={"working_dir": str(package), "env_vars": variables},
            metadata=dict(labels),
        )

    def log(self, job: str) -> str:
        """What the command has printed, without Ray's preamble."""
        text: str = self._ask("get_job_logs", job)
        preamble = r"(?m)^(.*\tINFO .* -- Runtime env is setting up\.|Running entrypoint for .*)\n"
        return re.sub(preamble, "", text)

    def stop(self, job: str) -> None:
        self._ask("stop_job", job)

    def delete(self, job: str) -> None:
        self._ask("delete_job", job)

    def _ask(self, method: str, *arguments: Any, **options: Any) -> Any:
        try:
            return getattr(self._client, method)(*arguments, **options)
        except RequestFailed as failure:
            raise _unreached(self.address, failure.args[0]) from None
        except AuthenticationError:
            raise _refused(self.address) from None
        except RuntimeError as error:  # it holds the server's traceback
            cause = str(error).strip(". \n").splitlines()[-1]
            raise ConnectionError(f"Ray at {self.address} failed: {cause}.") from None


def _unreached(address: str, error: BaseException) -> InputError:
    if isinstance(error, requests.exceptions.InvalidHeader | UnicodeError):
        return _refused(address)  # since their text shows the token
    if isinstance(error, requests.exceptions.SSLError):
        return InputError(
            f"{address}: the secure connection failed. Ray's dashboard speaks http://. "
            "For a proxy with a private certificate, set REQUESTS_CA_BUNDLE."
        )
    return InputError(
        f"no Ray dashboard answers at {address}. Check the address (the usual port is 8265), "
        "that the head is up, and that your tunnel to it is open."
    )


def _url(address: str) -> str:
    """No refusal repeats the address, which may hold a secret."""
    if "@" in address or "?" in address:
        raise InputError("--address takes no login or query. The token goes in ~/.ray/auth_token.")
    try:
        parts = urlsplit(address.strip() if "://" in address else f"http://{address.strip()}")
        is_complete = parts.hostname and (parts.port or "://" in address)
    except ValueError:
        is_complete = False
    if not is_complete or parts.scheme not in ("http", "https"):
        raise InputError(f"--address is not an http:// address. {_EXAMPLE}")
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"  # less a browser's #/jobs


def _refused(address: str) -> InputError:
    chosen = [name for name in ("RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH") if os.environ.get(name)]
    place = chosen[0] if chosen else "~/.ray/auth_token"
    return InputError(
        f"the token in {place} is missing, or not that of the cluster at {address}. "
        "`ray get-auth-token` on the head prints the right one. "
        "If the cluster has none, set RAY_AUTH_MODE=disabled."
    )


def _job(details: Any) -> RayJob:
    state = details.status.value.lower()
    return RayJob(details.submission_id, details.metadata or {}, state, details.driver_exit_code)
