"""What is wrapped in a script's own MLflow, which may be of another release than sweeplab's."""

from __future__ import annotations

import os

from .sweep_capture import (
    CHILD_RUN,
    MLRUNS,
    around,
    facts,
    hook,
    is_other_rank,
    own_file,
    report_values,
    safely,
    send,
    warn,
    watch,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_UNREGISTERED = (
    "a model was registered, but in no lasting registry. Its files are kept with the run. To "
    "register it, set MLFLOW_TRACKING_URI to a server."
)


@hook("mlflow")
def _mlflow(mlflow: Any) -> None:
    """The sweep's own MLflow gets one run for the trial, so the script writes to a scratch one."""
    client, scratch = (
        mlflow.tracking._tracking_service.client.TrackingServiceClient,
        own_file(MLRUNS),
    )
    ours, children = facts()["tracker"], set()
    is_unnamed = os.environ.get("MLFLOW_TRACKING_URI", "") in ("", ours)
    if not ours and os.path.isfile("mlflow.db"):  # which the script may want to read
        ours = f"sqlite:///{os.path.abspath('mlflow.db')}"
    if is_unnamed:
        os.environ["MLFLOW_ALLOW_FILE_STORE"] = "true"  # a new database would take seconds
        mlflow.set_tracking_uri(f"file://{scratch}")
        safely(_make_named_experiment, client(f"file://{scratch}"))
    safely(_registry, mlflow, f"file://{scratch}")

    def earlier(usual: Any, self: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return usual(self, *arguments, **options)
        except mlflow.MlflowException:
            if not ours or self.tracking_uri != f"file://{scratch}":
                raise
            return usual(client(ours), *arguments, **options)

    for name in {"get_run", "get_logged_model"} & set(dir(client)):  # as for runs:/ID/model
        around(client, name)(earlier)

    proxied = mlflow.store.artifact.mlflow_artifacts_repo.MlflowArtifactsRepository

    @around(proxied, "resolve_uri")
    def resolve_uri(usual: Any, *arguments: Any) -> Any:
        """A registered model's files are on the server, which MLflow takes to be the tracker."""
        *_, artifact_uri, tracking_uri = arguments
        return usual(artifact_uri, ours if tracking_uri == f"file://{scratch}" else tracking_uri)

    def report(run_id: str, name: str, value: Any, step: Any) -> None:
        if not name.startswith("system/"):
            source = CHILD_RUN if run_id in children else "MLflow"
            report_values(source, {name: value}, step, run=run_id)

    @watch(client, "log_metric")
    def log_metric(
        self: Any,
        run_id: str,
        key: str,
        value: Any,
        timestamp: Any = None,
        step: Any = None,
        *_: Any,
        **__: Any,
    ) -> None:
        report(run_id, key, value, step)

    def report_params(run_id: str, values: dict[str, Any]) -> None:
        if values and run_id not in children and not is_other_rank():
            send("params", {name: str(value) for name, value in values.items()})

    @watch(client, "log_param")
    def log_param(self: Any, run_id: str, key: str, value: Any, *_: Any, **__: Any) -> None:
        report_params(run_id, {key: value})

    @watch(client, "log_batch")
    def log_batch(
        self: Any, run_id: str, metrics: Any = (), params: Any = (), *_: Any, **__: Any
    ) -> None:
        for metric in metrics:
            report(run_id, metric.key, metric.value, metric.step)
        report_params(run_id, {param.key: param.value for param in params})

    @around(client, "create_run")
    def create_run(usual: Any, self: Any, *arguments: Any, **options: Any) -> Any:
        run = usual(self, *arguments, **options)
        if "mlflow.parentRunId" in run.data.tags:
            children.add(run.info.run_id)
        if self.tracking_uri != f"file://{scratch}":
            safely(_end_when_stopped, self, run.info.run_id)
        return run


def _make_named_experiment(scratch: Any) -> None:
    """The variables name what is on the user's server, and the scratch store is empty."""
    number = os.environ.get("MLFLOW_EXPERIMENT_ID", "0")
    if not scratch.store._has_experiment(number):
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME", number)
        scratch.store._create_experiment_with_id(name, number, None, None)


def _registry(mlflow: Any, scratch: str) -> None:
    """A registered model outlives the trial, so it goes to the lasting MLflow, with its files."""
    client, lasting = (
        mlflow.tracking._model_registry.client.ModelRegistryClient,
        facts()["registry"],
    )

    @around(client, "__init__")
    def init(usual: Any, self: Any, registry_uri: str, *arguments: Any, **options: Any) -> None:
        is_lasting = registry_uri == scratch and lasting and _is_usable(mlflow, lasting)
        usual(self, lasting["uri"] if is_lasting else registry_uri, *arguments, **options)

    @around(client, "create_model_version")
    def create(usual: Any, self: Any, name: str, source: str, **options: Any) -> Any:
        is_passing = str(source).startswith(("/", ".", "file:", "runs:", "models:/m-"))
        is_passing &= mlflow.get_tracking_uri() == scratch
        if self.registry_uri == scratch:
            warn(_UNREGISTERED)
        elif is_passing and not self.registry_uri.startswith("databricks-uc"):  # which copies it
            folder = mlflow.artifacts.download_artifacts(source)
            run = _run_for_model(mlflow.MlflowClient(self.registry_uri), lasting, name, folder)
            source, options["run_id"] = f"{run.artifact_uri}/model", run.run_id
            options.pop("model_id", None)
        return usual(self, name, source, **options)


def _is_usable(mlflow: Any, lasting: dict[str, str]) -> bool:
    """The store's database is made beside the first trials, and another MLflow might migrate it."""
    import time

    if not lasting["version"]:
        return True
    deadline = time.monotonic() + 60
    while not os.path.exists(lasting["file"]) and time.monotonic() < deadline:
        time.sleep(0.2)
    return os.path.exists(lasting["file"]) and bool(mlflow.__version__ == lasting["version"])


def _run_for_model(client: Any, lasting: dict[str, str] | None, name: str, folder: str) -> Any:
    title = lasting["experiment"] if lasting else "models"
    try:  # first, since parallel trials come here at the same moment
        number = client.create_experiment(title, lasting and (lasting["artifacts"] or None))
    except Exception:
        if not (found := client.get_experiment_by_name(title)):
            raise
        number = found.experiment_id
    run = client.create_run(number, tags={"sweep.model_of": facts()["trial"]}, run_name=name).info
    client.log_artifacts(run.run_id, folder, "model")
    client.set_terminated(run.run_id)
    return run


def _end_when_stopped(client: Any, run_id: str) -> None:
    """SIGTERM skips the handler by which MLflow ends a run, which would then stay RUNNING."""
    import signal
    import threading

    def stop(number: int, frame: Any) -> None:
        try:
            if client.get_run(run_id).info.status == "RUNNING":
                client.set_terminated(run_id, "KILLED")
        finally:
            signal.signal(number, earlier)
            signal.raise_signal(number)

    earlier: Any = signal.getsignal(signal.SIGTERM)
    is_unhandled = earlier == signal.SIG_DFL or getattr(earlier, "__module__", "") == __name__
    if is_unhandled and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, stop)
