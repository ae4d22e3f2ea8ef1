"""The MLflow UI on this store: on loopback, and only for whoever has its token."""

import contextlib
import secrets
import socket
from collections.abc import Iterator

import uvicorn
from mlflow import MlflowClient
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sweep.screen import out, say
from sweep.store.folder import checked_home
from sweep.study import InputError
from sweep.tracking import location, private
from sweep.tracking.client import connect
from sweep.tracking.experiments import companion_run, report_place, tracked_sweeps

_HOST = "127.0.0.1"


def serve_ui(port: int) -> None:
    """Serve until interrupted."""
    if location.is_server():
        say("MLFLOW_TRACKING_URI is a server with its own UI:")
        out.print(location.without_credentials(location.tracking_uri()), soft_wrap=True)
        return
    if not (store := checked_home()).is_dir() and not location.chosen_uri():
        raise InputError(f"{store}: there is no store here. Run a sweep, or set SWEEP_HOME.")
    try:
        listener = socket.create_server((_HOST, port))
    except OSError:
        raise InputError(f"port {port} is in use. Choose another with --port.") from None
    with listener:
        say("Starting the MLflow UI…")
        try:
            places = dict(_places(connect()))
        except Exception as error:
            raise InputError(location.describe(error)) from None
        app = Guard(private.server_app(location.tracking_uri(), location.artifact_root().as_uri()))
        out.print(address := f"http://{_HOST}:{port}/?token={app.token}", soft_wrap=True)
        for name, place in places.items():
            out.print(f"{name}: {address}{place}", soft_wrap=True)
        say("Whoever has a link can read and delete your runs. Ctrl-C stops it.")
        config = uvicorn.Config(
            app, lifespan="off", ws="none", timeout_graceful_shutdown=1, log_level="error"
        )
        uvicorn.Server(config).run([listener])


def _places(client: MlflowClient) -> Iterator[tuple[str, str]]:
    """Each sweep's runs, and its report if it has one."""
    for name, each in tracked_sweeps(client).items():
        yield name, private.view_place(each.runs.experiment_id)
        with contextlib.suppress(InputError):  # a later release's runs can still be browsed
            run = companion_run(client, each.companion.experiment_id, name)
            if place := report_place(client, run):
                yield f"{name}, report", place


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app, self.token = app, secrets.token_hex(24)
        # Cookies know no port, and tunnels may bring several UIs to one host name.
        self._cookie = f"sweep-{secrets.token_hex(4)}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._answer(Request(scope)) or self._app)(scope, receive, send)

    def _answer(self, request: Request) -> Response | None:
        """None lets MLflow answer."""
        in_link, headers = request.query_params.get("token", ""), request.headers
        in_header = headers.get("authorization", "").removeprefix("Bearer ")
        given = (in_link, in_header, request.cookies.get(self._cookie, ""))
        if not any(secrets.compare_digest(each.encode(), self.token.encode()) for each in given):
            return PlainTextResponse("Open a link that `sweep ui` printed, with its token.", 401)
        # A page on another port of this host would get the browser to send the cookie.
        if "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host"):
            return PlainTextResponse("Another page may not use this UI.", 403)
        if private.ASSISTANT in request.scope["path"]:
            return PlainTextResponse("The Assistant runs commands, so it is turned off.", 403)
        if in_link and request.scope["path"] == "/":
            response = RedirectResponse("./", 303)  # a browser keeps what follows the #
            response.set_cookie(self._cookie, self.token, httponly=True)
            return response
        if request.scope["path"] == "/":
            return HTMLResponse(private.index_page(), headers={"X-Frame-Options": "SAMEORIGIN"})
        return None
