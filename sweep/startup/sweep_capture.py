"""Passes on what a trial gives to TensorBoard, Lightning, Trainer, W&B, MLflow and Hydra.

Each library's methods are wrapped once the trial itself imports it. Any Python from 3.8 on may run
this, also one without sweeplab. worker/capture.py writes the trial's facts, and reads the records.
"""

from __future__ import annotations

import _thread
import functools
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

FOLDER, PIPES = "SWEEP_CAPTURE", "SWEEP_PIPES"
FACTS, RECORDS, MLRUNS = "trial.json", "records.jsonl", "mlruns"
CHILD_RUN = "a nested MLflow run"
STEP_KEYS = ("step", "global_step", "_step", "iteration", "iter", "epoch")

_HOOKS: dict[str, Callable[[Any], None]] = {}
_within: set[int] = set()
"""The threads that are inside a wrapped call, where one library hands its values to another."""


def send(kind: str, *content: Any) -> None:
    import json

    # One write in append mode, so that the lines of several processes do not mix.
    records = os.open(_path(RECORDS), os.O_WRONLY | os.O_APPEND)
    try:
        os.write(records, f"{json.dumps([kind, *content], default=str)}\n".encode())
    finally:
        os.close(records)


@functools.lru_cache(None)
def facts() -> dict[str, Any]:
    import json

    with open(_path(FACTS), "rb") as file:
        return dict(json.load(file))


def _path(name: str) -> str:
    return os.path.join(_folder, name)


def _is_other_rank() -> bool:
    distributed = sys.modules.get("torch.distributed")
    if hasattr(distributed, "get_rank") and distributed and distributed.is_initialized():
        return bool(distributed.get_rank())
    return "LOCAL_RANK" in os.environ and os.environ.get("RANK", os.environ["LOCAL_RANK"]) != "0"


def _scalar(value: Any) -> Any:
    """None for an image, a histogram and the like."""
    if hasattr(value, "item") and all(size == 1 for size in getattr(value, "shape", (2,))):
        value = value.item()
    return value if isinstance(value, (int, float, str)) else None


def _flat(values: Any, prefix: str = "") -> dict[str, Any]:
    flat = {}
    for name, value in values.items():
        if isinstance(value, dict):
            flat.update(_flat(value, f"{prefix}{name}."))
        elif (value := _scalar(value)) is not None:
            flat[f"{prefix}{name}"] = value
    return flat


def _report(source: str, values: Any, step: Any = None, kind: str = "point") -> None:
    values = _flat(values)
    if _thread.get_ident() in _within:  # under another name it is a copy, unless it was asked for
        values = {name: value for name, value in values.items() if name in facts()["names"]}
    if values and not _is_other_rank():
        send(kind, source, values, _scalar(step))


def _safely(action: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    try:
        return action(*arguments, **options)
    except Exception as error:
        _complain(f"{action.__qualname__.partition('.')[0].strip('_')}: {error!r}")
        return None


@functools.lru_cache(None)
def _complain(problem: str) -> None:
    warning = f"capturing failed, so some values may be missing ({problem[:300]})."
    print(f"sweep: {warning}", file=sys.stderr)
    try:  # noqa: SIM105 (contextlib is slow to import)
        send("warning", warning)
    except OSError:
        pass


def _around(owner: Any, name: str) -> Callable[[Any], None]:
    """The decorated function takes the place of `owner.name`, and gets that as its first."""

    def replace(function: Callable[..., Any]) -> None:
        usual = getattr(owner, name)
        setattr(owner, name, functools.wraps(usual)(lambda *a, **k: function(usual, *a, **k)))

    return replace


def _watch(owner: Any, name: str) -> Callable[[Any], None]:
    """The decorated function sees each call of `owner.name` first, and cannot break it."""

    def replace(function: Callable[..., None]) -> None:
        @_around(owner, name)
        def _(usual: Any, /, *arguments: Any, **options: Any) -> Any:
            _safely(function, *arguments, **options)
            if (thread := _thread.get_ident()) in _within:
                return usual(*arguments, **options)
            _within.add(thread)
            try:
                return usual(*arguments, **options)
            finally:
                _within.discard(thread)

    return replace


def _hook(*modules: str) -> Callable[[Any], None]:
    return lambda function: _HOOKS.update(dict.fromkeys(modules, function))


def _lightning_s(*modules: str) -> list[str]:
    forms = {"pytorch": "pytorch_lightning", "fabric": "lightning_fabric"}
    parts = [module.split(".", 1) for module in modules]
    return [f"{top}.{rest}" for own, rest in parts for top in (f"lightning.{own}", forms[own])]


@_hook("torch.utils.tensorboard.writer", "tensorboardX.writer")
def _tensorboard(module: Any) -> None:
    @_watch(module.SummaryWriter, "add_scalar")
    def _(
        self: Any, tag: str, scalar_value: Any, global_step: Any = None, *_: Any, **__: Any
    ) -> None:
        if tag != "hp_metric" or scalar_value != -1:  # Lightning's placeholder
            _report("TensorBoard", {tag: scalar_value}, global_step)

    @_watch(module.SummaryWriter, "add_scalars")
    def _(
        _: Any, main_tag: str, tag_scalar_dict: Any, global_step: Any = None, *a: Any, **k: Any
    ) -> None:
        values = {f"{main_tag}/{tag}": value for tag, value in tag_scalar_dict.items()}
        _report("TensorBoard", values, global_step)

    @_watch(module.SummaryWriter, "add_hparams")
    def _(self: Any, hparam_dict: Any, metric_dict: Any, *_: Any, **__: Any) -> None:
        _report("TensorBoard", metric_dict, kind="result")

    @_around(module.SummaryWriter, "__init__")
    def _(usual: Any, self: Any, log_dir: Any = None, *rest: Any, **options: Any) -> None:
        log_dir = log_dir or options.pop("logdir", None) or os.path.join(facts()["dir"], "runs")
        usual(self, log_dir, *rest, **options)


@_hook(*_lightning_s("pytorch.trainer.connectors.logger_connector.logger_connector"))
def _lightning(module: Any) -> None:
    @_watch(getattr(module, "_LoggerConnector", None) or module.LoggerConnector, "log_metrics")
    def _(self: Any, metrics: Any, step: Any = None) -> None:
        metrics = dict(metrics)
        usual = metrics.pop("step", self.trainer.fit_loop.epoch_loop._batches_that_stepped)
        _report("Lightning", metrics, usual if step is None else step)


@_hook(*_lightning_s("fabric.fabric"))
def _fabric(module: Any) -> None:
    @_watch(module.Fabric, "log_dict")
    def _(self: Any, metrics: Any, step: Any = None) -> None:
        _report("Lightning", metrics, step)


@_hook(*_lightning_s("pytorch.trainer.trainer"))
def _lightning_folder(module: Any) -> None:
    @_around(module.Trainer, "__init__")
    def _(usual: Any, *arguments: Any, default_root_dir: Any = None, **options: Any) -> None:
        usual(*arguments, default_root_dir=default_root_dir or facts()["dir"], **options)


@_hook(*_lightning_s("pytorch.loggers.tensorboard", "fabric.loggers.csv_logs"))
def _lightning_version(module: Any) -> None:
    """A logger takes the first free number, and makes its folder only later."""

    @_around(getattr(module, "CSVLogger", None) or module.TensorBoardLogger, "_get_next_version")
    def _(usual: Any, self: Any) -> int:
        version: int = usual(self)
        while "://" not in str(self.root_dir) and not _is_other_rank():
            try:
                self._version = version
                os.makedirs(self.log_dir)
            except FileExistsError:
                version += 1
            except OSError:
                break
            else:
                break
        return version


@_hook("transformers.trainer")
def _trainer(module: Any) -> None:
    @_watch(module.Trainer, "log")
    def _(self: Any, logs: Any, *_: Any, **__: Any) -> None:
        _report("Trainer", {"epoch": self.state.epoch, **logs}, self.state.global_step)


@_hook("transformers.training_args")
def _trainer_folder(module: Any) -> None:
    @_watch(module.TrainingArguments, "__post_init__")
    def _(self: Any) -> None:
        self.output_dir = self.output_dir or os.path.join(facts()["dir"], "trainer_output")


@_hook("wandb.sdk.wandb_run", "wandb.sdk.lib.noop_run")
def _wandb_log(module: Any) -> None:
    @_watch(getattr(module, "NoopRun", None) or module.Run, "log")
    def _(self: Any, data: Any, step: Any = None, *_: Any, **__: Any) -> None:
        named = [step, *map(data.get, STEP_KEYS), vars(self).get("_local_step")]
        whole = [n for n in map(_scalar, named) if isinstance(n, (int, float)) and n % 1 == 0]
        _report("W&B", data, whole[0] if whole else None)


@_hook("wandb.sdk.wandb_summary")
def _wandb_summary(module: Any) -> None:
    @_watch(module.Summary, "update")
    def _(self: Any, d: Any) -> None:
        _report("W&B", d, kind="result")


@_hook("wandb")
def _wandb(wandb: Any) -> None:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ["WANDB_SWEEP_PARAM_PATH"] = _path("wandb.yaml")  # as W&B's own agent does

    def or_offline(usual: Any, offline: Any, *arguments: Any, **options: Any) -> Any:
        """With no key and no terminal to ask at, W&B raises."""
        import io

        terminal, sys.stdin = sys.stdin, io.StringIO()
        try:
            return usual(*arguments, **options)
        except wandb.errors.UsageError:
            return offline()
        finally:
            sys.stdin = terminal

    @_around(wandb, "login")
    def _(usual: Any, *arguments: Any, **options: Any) -> Any:
        return or_offline(usual, lambda: False, *arguments, **options)

    @_around(wandb, "init")
    def _(usual: Any, *arguments: Any, **options: Any) -> Any:
        _safely(_wandb_config, options.get("config"))
        offline = functools.partial(usual, *arguments, **{**options, "mode": "offline"})
        return or_offline(usual, offline, *arguments, **options)

    _wandb_config(None)


def _wandb_config(defaults: Any) -> None:
    """A dotted name stands for a nested value too, unless the script's defaults have it whole."""
    import json

    import yaml

    config, defaults = {}, defaults if isinstance(defaults, dict) else {}
    for name, value in facts()["params"].items():
        config[name] = value
        if "." in name and name not in defaults:
            *above, last = name.split(".")
            config.setdefault(above[0], json.loads(json.dumps(defaults.get(above[0], {}))))
            functools.reduce(lambda at, key: at.setdefault(key, {}), above, config)[last] = value
    with open(partial := _path(f"wandb.{os.getpid()}"), "w") as file:
        yaml.safe_dump({name: {"value": value} for name, value in config.items()}, file)
    os.replace(partial, _path("wandb.yaml"))


@_hook("mlflow")
def _mlflow(mlflow: Any) -> None:
    """The sweep's own MLflow gets one run for the trial, so the script writes to a scratch one."""
    client, scratch = mlflow.tracking._tracking_service.client.TrackingServiceClient, _path(MLRUNS)
    ours, children = facts()["tracker"], set()
    if os.environ.get("MLFLOW_TRACKING_URI", "") in ("", ours):
        os.environ["MLFLOW_ALLOW_FILE_STORE"] = "true"  # a new database would take seconds
        mlflow.set_tracking_uri(f"file://{scratch}")
        if ours and not os.environ.get("MLFLOW_REGISTRY_URI"):
            mlflow.set_registry_uri(ours)

    def earlier(usual: Any, self: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return usual(self, *arguments, **options)
        except mlflow.MlflowException:
            if not ours or self.tracking_uri != f"file://{scratch}":
                raise
            return usual(client(ours), *arguments, **options)

    for name in {"get_run", "get_logged_model"} & set(dir(client)):  # as for runs:/ID/model
        _around(client, name)(earlier)

    def report(run_id: str, name: str, value: Any, step: Any) -> None:
        if not name.startswith("system/"):
            _report(CHILD_RUN if run_id in children else "MLflow", {name: value}, step)

    @_watch(client, "log_metric")
    def _(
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
        if values and run_id not in children and not _is_other_rank():
            send("params", {name: str(value) for name, value in values.items()})

    @_watch(client, "log_param")
    def _(self: Any, run_id: str, key: str, value: Any, *_: Any, **__: Any) -> None:
        report_params(run_id, {key: value})

    @_watch(client, "log_batch")
    def _(self: Any, run_id: str, metrics: Any = (), params: Any = (), *_: Any, **__: Any) -> None:
        for metric in metrics:
            report(run_id, metric.key, metric.value, metric.step)
        report_params(run_id, {param.key: param.value for param in params})

    @_around(client, "create_run")
    def _(usual: Any, self: Any, *arguments: Any, **options: Any) -> Any:
        run = usual(self, *arguments, **options)
        if "mlflow.parentRunId" in run.data.tags:
            children.add(run.info.run_id)
        if self.tracking_uri != f"file://{scratch}":
            _safely(_end_when_stopped, self, run.info.run_id)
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


@_hook("hydra.core.override_parser.overrides_parser")
def _hydra_syntax(module: Any) -> None:
    @_around(module.OverridesParser, "parse_overrides")
    def _(usual: Any, self: Any, overrides: list[str]) -> Any:
        parts = [
            (each[: len(each) - len(each.lstrip("+"))], each.lstrip("+")) for each in overrides
        ]
        return usual(self, [plus + facts()["hydra"].get(rest, rest) for plus, rest in parts])


@_hook("hydra._internal.hydra")
def _hydra(module: Any) -> None:
    def move_folder(config: Any) -> None:
        written = sys.modules["omegaconf"].OmegaConf.to_container(config.hydra.run)["dir"]
        if written == "outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}":
            config.hydra.run.dir = facts()["dir"]
        elif "${now:" in written:  # which trials that start in the same second would share
            config.hydra.run.dir = f"{written.rstrip('/')}-{facts()['key'][:8]}"

    @_around(module.Hydra, "compose_config")
    def _(usual: Any, *arguments: Any, **options: Any) -> Any:
        config = usual(*arguments, **options)
        _safely(move_folder, config)
        return config

    @_around(module.Hydra, "run")
    def _(usual: Any, *arguments: Any, **options: Any) -> Any:
        job = usual(*arguments, **options)
        value = job.return_value
        value = dict(enumerate(value)) if isinstance(value, (list, tuple)) else value
        _safely(_report, "Hydra", {"value": value}, kind="result")
        return job


class _Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name not in _HOOKS:
            return None
        others = (f.find_spec(name, path, target) for f in sys.meta_path if f is not self)
        spec: Any = next(filter(None, others), None)
        # A module of the user's may only share a library's name.
        if spec and spec.origin and ("." in name or _is_library(name, spec.origin)):

            @_around(spec.loader, "exec_module")
            def _(usual: Any, module: Any) -> None:
                usual(module)
                _safely(_HOOKS[name], module)

        return spec


def _is_library(name: str, origin: str) -> bool:
    inside = {"wandb": "sdk", "mlflow": "tracking"}[name]
    return os.path.isdir(os.path.join(os.path.dirname(origin), inside))


def install() -> None:
    sys.meta_path.insert(0, _Finder())
    if _is_other_rank():  # its output is kept, but goes past the trial's reader
        _safely(_bypass_reader)


def _bypass_reader() -> None:
    for stream in (1, 2):
        if str(os.fstat(stream).st_ino) in os.environ.get(PIPES, "").split():
            os.dup2(log := os.open(facts()["output"], os.O_WRONLY | os.O_APPEND), stream)
            os.close(log)


_folder = os.environ.get(FOLDER, "")
