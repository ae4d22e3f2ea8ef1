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

FOLDER = "SWEEP_CAPTURE"
FACTS, RECORDS, MLRUNS, PIPES = "trial.json", "records.jsonl", "mlruns", "pipes"
CHILD_RUN = "a nested MLflow run"
STEP_KEYS = ("step", "global_step", "_step", "iteration", "iter", "epoch")

_HOOKS: dict[str, Callable[[Any], None]] = {}
_within: set[int] = set()
"""The threads that are inside a wrapped call, where one library hands its values to another."""


def send(kind: str, *content: Any) -> None:
    records, encode = _channel()
    # One write in append mode, so that the lines of several processes do not mix.
    os.write(records, f"{encode([kind, *content])}\n".encode())


@functools.lru_cache(None)
def _channel() -> tuple[int, Callable[[Any], str]]:
    import json

    return os.open(_path(RECORDS), os.O_WRONLY | os.O_APPEND), json.JSONEncoder(default=str).encode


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
    local = os.environ.get("LOCAL_RANK", "-1")  # -1 stands for a run that is not distributed
    return local != "-1" and os.environ.get("RANK", local) not in ("", "0")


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
        problem = f"{action.__qualname__.partition('.')[0].strip('_')}: {error!r}"
        _warn(f"capturing failed, so some values may be missing ({problem[:300]}).")
        return None


@functools.lru_cache(None)
def _warn(warning: str) -> None:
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
        def watched(usual: Any, /, *arguments: Any, **options: Any) -> Any:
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


def _own_folder(name: str) -> Any:
    """None, which leaves a library its default, if the trial's folder is not known."""
    return _safely(lambda: os.path.join(facts()["dir"], name))


def _in_lightning(*modules: str) -> list[str]:
    """Each module comes in two packages."""
    forms = {"pytorch": "pytorch_lightning", "fabric": "lightning_fabric"}
    parts = [module.split(".", 1) for module in modules]
    return [f"{top}.{rest}" for own, rest in parts for top in (f"lightning.{own}", forms[own])]


@_hook("torch.utils.tensorboard.writer", "tensorboardX.writer")
def _tensorboard(module: Any) -> None:
    folders: dict[str, str] = {}

    @_watch(module.SummaryWriter, "add_scalar")
    def add_scalar(
        self: Any, tag: str, scalar_value: Any, global_step: Any = None, *_: Any, **__: Any
    ) -> None:
        if tag != "hp_metric" or scalar_value != -1:  # Lightning's placeholder
            folder = str(getattr(self, "log_dir", None) or self.logdir).rstrip("/")
            if folders.setdefault(tag, folder) != folder:  # as with a writer for each split
                usual, tag = tag, f"{os.path.basename(folder)}/{tag}"
                _warn(f"two SummaryWriters log `{usual}`: the second one's is read as `{tag}`.")
            _report("TensorBoard", {tag: scalar_value}, global_step)

    @_watch(module.SummaryWriter, "add_scalars")
    def add_scalars(
        _: Any, main_tag: str, tag_scalar_dict: Any, global_step: Any = None, *a: Any, **k: Any
    ) -> None:
        values = {f"{main_tag}/{tag}": value for tag, value in tag_scalar_dict.items()}
        _report("TensorBoard", values, global_step)

    @_watch(module.SummaryWriter, "add_hparams")
    def add_hparams(self: Any, hparam_dict: Any, metric_dict: Any, *_: Any, **__: Any) -> None:
        _report("TensorBoard", metric_dict, kind="result")

    @_around(module.SummaryWriter, "__init__")
    def init(usual: Any, self: Any, log_dir: Any = None, *rest: Any, **options: Any) -> None:
        comment = (rest[0] if rest else options.get("comment")) or ""
        log_dir = log_dir or options.pop("logdir", None) or _own_folder(f"runs{comment}")
        usual(self, log_dir, *rest, **options)


@_hook(*_in_lightning("pytorch.trainer.connectors.logger_connector.logger_connector"))
def _lightning(module: Any) -> None:
    @_watch(getattr(module, "_LoggerConnector", None) or module.LoggerConnector, "log_metrics")
    def log_metrics(self: Any, metrics: Any, step: Any = None) -> None:
        metrics = dict(metrics)
        usual = metrics.pop("step", self.trainer.fit_loop.epoch_loop._batches_that_stepped)
        _report("Lightning", metrics, usual if step is None else step)


@_hook(*_in_lightning("fabric.fabric"))
def _fabric(module: Any) -> None:
    @_watch(module.Fabric, "log_dict")
    def log_dict(self: Any, metrics: Any, step: Any = None) -> None:
        _report("Lightning", metrics, step)


@_hook(*_in_lightning("pytorch.trainer.trainer"))
def _lightning_folder(module: Any) -> None:
    @_around(module.Trainer, "__init__")
    def init(usual: Any, *arguments: Any, default_root_dir: Any = None, **options: Any) -> None:
        usual(*arguments, default_root_dir=default_root_dir or _own_folder(""), **options)


@_hook(*_in_lightning("pytorch.loggers.tensorboard", "fabric.loggers.csv_logs"))
def _lightning_version(module: Any) -> None:
    """A logger takes the first free number, and makes its folder only later."""

    @_around(getattr(module, "CSVLogger", None) or module.TensorBoardLogger, "_get_next_version")
    def get_next_version(usual: Any, self: Any) -> int:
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


@_hook(*_in_lightning("pytorch.loggers.mlflow"))
def _lightning_mlflow(module: Any) -> None:
    @_around(module.MLFlowLogger, "__init__")
    def init(usual: Any, *arguments: Any, **options: Any) -> None:
        if len(arguments) < 4 and not (options.get("tracking_uri") or "save_dir" in options):
            options["tracking_uri"] = __import__("mlflow").get_tracking_uri()
        usual(*arguments, **options)


@_hook("transformers.trainer")
def _trainer(module: Any) -> None:
    @_watch(module.Trainer, "log")
    def log(self: Any, logs: Any, *_: Any, **__: Any) -> None:
        _report("Trainer", {"epoch": self.state.epoch, **logs}, self.state.global_step)


@_hook("transformers.training_args")
def _trainer_folder(module: Any) -> None:
    @_watch(module.TrainingArguments, "__post_init__")
    def post_init(self: Any) -> None:
        self.output_dir = self.output_dir or _own_folder("trainer_output")


@_hook("wandb.sdk.wandb_run", "wandb.sdk.lib.noop_run")
def _wandb_log(module: Any) -> None:
    from fnmatch import fnmatchcase

    run = getattr(module, "NoopRun", None) or module.Run
    summaries: dict[str, list[str]] = {}
    totals: dict[str, Any] = {}
    step_key: list[str | None] = []

    @_watch(run, "define_metric")
    def define_metric(self: Any, name: str, *_: Any, summary: Any = None, **__: Any) -> None:
        summaries[name] = (summary or "").split(",")

    def summarise(name: str, value: float) -> dict[str, float]:
        low, high, mean, count = totals.get(name, (value, value, 0, 0))
        low, high, mean = min(low, value), max(high, value), mean + (value - mean) / (count + 1)
        totals[name] = low, high, mean, count + 1
        asked = [how for form in summaries if fnmatchcase(name, form) for how in summaries[form]]
        ways = {"min": low, "max": high, "mean": mean}
        return {f"{name}.{how}": x for how, x in ways.items() if how in asked}

    @_watch(run, "log")
    def log(self: Any, data: Any, step: Any = None, *_: Any, **__: Any) -> None:
        # The first call decides whether the script counts steps itself, so that curves agree.
        step_key[:] = step_key or [next((key for key in STEP_KEYS if key in data), None)]
        named = [step, data.get(step_key[0]), vars(self).get("_local_step")]
        whole = [n for n in map(_scalar, named) if isinstance(n, (int, float)) and n % 1 == 0]
        _report("W&B", data, whole[0] if whole else None)
        for name, value in _flat(data).items() if summaries else ():
            if not isinstance(value, str) and value == value:
                _report("W&B", summarise(name, value), kind="result")


@_hook("wandb.sdk.wandb_summary")
def _wandb_summary(module: Any) -> None:
    @_watch(module.Summary, "update")
    def update(self: Any, d: Any) -> None:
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
        except wandb.errors.UsageError as error:
            if "key" not in str(error).lower():
                raise
            return offline()
        finally:
            sys.stdin = terminal

    @_around(wandb, "login")
    def login(usual: Any, *arguments: Any, **options: Any) -> Any:
        return or_offline(usual, lambda: False, *arguments, **options)

    @_around(wandb, "init")
    def init(usual: Any, *arguments: Any, **options: Any) -> Any:
        _safely(_wandb_config, options.get("config"))
        offline = functools.partial(usual, *arguments, **{**options, "mode": "offline"})
        return or_offline(usual, offline, *arguments, **options)

    _wandb_config(None)


def _wandb_config(defaults: Any) -> None:
    """A dotted name is given both whole and nested, unless the script's defaults show which."""
    import json

    import yaml

    config, defaults = {}, defaults if isinstance(defaults, dict) else {}
    for name, value in facts()["params"].items():
        if name in defaults or name.partition(".")[0] not in defaults:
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
    is_unnamed = os.environ.get("MLFLOW_TRACKING_URI", "") in ("", ours)
    if not ours and os.path.isfile("mlflow.db"):  # which the script may want to read
        ours = f"sqlite:///{os.path.abspath('mlflow.db')}"
    if is_unnamed:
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

    first_runs: dict[str, str] = {}

    def report(run_id: str, name: str, value: Any, step: Any) -> None:
        if run_id not in children and first_runs.setdefault(name, run_id) != run_id:
            _warn(f"several MLflow runs log the same name, and the last is the result: `{name}`.")
        if not name.startswith("system/"):
            _report(CHILD_RUN if run_id in children else "MLflow", {name: value}, step)

    @_watch(client, "log_metric")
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
        if values and run_id not in children and not _is_other_rank():
            send("params", {name: str(value) for name, value in values.items()})

    @_watch(client, "log_param")
    def log_param(self: Any, run_id: str, key: str, value: Any, *_: Any, **__: Any) -> None:
        report_params(run_id, {key: value})

    @_watch(client, "log_batch")
    def log_batch(
        self: Any, run_id: str, metrics: Any = (), params: Any = (), *_: Any, **__: Any
    ) -> None:
        for metric in metrics:
            report(run_id, metric.key, metric.value, metric.step)
        report_params(run_id, {param.key: param.value for param in params})

    @_around(client, "create_run")
    def create_run(usual: Any, self: Any, *arguments: Any, **options: Any) -> Any:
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
    def parse_overrides(usual: Any, self: Any, overrides: list[str]) -> Any:
        parts = [
            (each[: len(each) - len(each.lstrip("+"))], each.lstrip("+")) for each in overrides
        ]
        return usual(
            self,
            [
                plus + (_safely(facts) or {}).get("hydra", {}).get(rest, rest)
                for plus, rest in parts
            ],
        )


@_hook("hydra._internal.hydra")
def _hydra(module: Any) -> None:
    def move_folder(config: Any) -> None:
        written = sys.modules["omegaconf"].OmegaConf.to_container(config.hydra.run)["dir"]
        if written == "outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}":
            config.hydra.run.dir = facts()["dir"]
        elif "${now:" in written:  # which trials that start in the same second would share
            config.hydra.run.dir = f"{written.rstrip('/')}-{facts()['key'][:8]}"

    @_around(module.Hydra, "compose_config")
    def compose_config(usual: Any, *arguments: Any, **options: Any) -> Any:
        config = usual(*arguments, **options)
        _safely(move_folder, config)
        return config

    @_around(module.Hydra, "run")
    def run(usual: Any, *arguments: Any, **options: Any) -> Any:
        job = usual(*arguments, **options)
        value = job.return_value
        value = dict(enumerate(value)) if isinstance(value, (list, tuple)) else value
        _safely(_report, "Hydra", {"value": value}, kind="result")
        return job


class _Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name not in _HOOKS:
            return None
        finders = [
            each for each in sys.meta_path if each is not self and hasattr(each, "find_spec")
        ]
        others = (finder.find_spec(name, path, target) for finder in finders)
        spec: Any = next(filter(None, others), None)
        # A module of the user's may only share a library's name.
        if spec and spec.origin and ("." in name or _is_library(name, spec.origin)):

            @_around(spec.loader, "exec_module")
            def exec_module(usual: Any, module: Any) -> None:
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
    with open(_path(PIPES)) as file:
        pipes = file.read().split()
    for stream in (1, 2):
        if str(os.fstat(stream).st_ino) in pipes:
            os.dup2(log := os.open(facts()["output"], os.O_WRONLY | os.O_APPEND), stream)
            os.close(log)


_folder = os.environ.get(FOLDER, "")
