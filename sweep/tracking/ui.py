"""The MLflow UI on this store, on loopback."""

import os
import socket
import subprocess
import sys
import time

from sweep.screen import out, say
from sweep.store.folder import checked_home
from sweep.study import InputError
from sweep.tracking import location
from sweep.tracking.private import view_link
from sweep.worker.processes import end_session, interruptible

_HOST = "127.0.0.1"


def serve_ui(port: int) -> None:
    """Serve until interrupted."""
    if location.is_server():
        say("MLFLOW_TRACKING_URI is a server with its own UI:")
        out.print(location.without_credentials(location.tracking_uri()), soft_wrap=True)
        return
    store = checked_home()
    if not location.chosen_uri() and not store.is_dir():
        raise InputError(f"{store}: there is no store here. Run a sweep, or set SWEEP_HOME.")
    if _is_listening(port):
        raise InputError(f"port {port} is in use. Choose another with --port.")
    say("Starting the MLflow UI…")
    sweeps = _sweeps()
    store.mkdir(parents=True, exist_ok=True)
    log = store / "ui.log"
    with interruptible(), log.open("wb") as output, _start(port, output.fileno()) as server:
        try:
            while server.poll() is None and not _is_listening(port):
                time.sleep(0.2)
            if server.poll() is None:
                out.print(address := f"http://{_HOST}:{port}")
                for name, experiment_id in sweeps.items():
                    out.print(f"{name}: {view_link(address, experiment_id)}", soft_wrap=True)
                say("Ctrl-C stops it.")
            server.wait()
        finally:
            end_session(server.pid)
    raise InputError(f"the MLflow UI stopped. {log} says why.")


def _sweeps() -> dict[str, str]:
    from sweep.tracking.client import connect
    from sweep.tracking.experiments import tracked_sweeps

    try:
        return tracked_sweeps(connect())
    except Exception as error:
        raise InputError(location.describe(error)) from None


def _start(port: int, output: int) -> "subprocess.Popen[bytes]":
    settings = {
        "MLFLOW_BACKEND_STORE_URI": location.tracking_uri(),  # a command line is not private
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # with one worker: 2 processes, not 15
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "PYTHONSAFEPATH": "1",
    }
    artifacts = [
        "--no-serve-artifacts",
        "--default-artifact-root",
        location.artifact_root().as_uri(),
    ]
    address = ["--host", _HOST, "--port", str(port), "--workers", "1"]
    return subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", *address, *artifacts],
        env=dict(os.environ) | settings,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
    )


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
