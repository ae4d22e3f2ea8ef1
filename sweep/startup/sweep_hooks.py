"""What is wrapped in TensorBoard, Lightning, Trainer, Keras, W&B, Hydra and compiled writers."""

from __future__ import annotations

import functools
import os
import sys

from .sweep_capture import (
    STEP_KEYS,
    around,
    facts,
    flat,
    hook,
    own_file,
    report_values,
    safely,
    scalar,
    send,
    took_parameters,
    warn,
    watch,
)
from .sweep_files import READING, SAVING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


_HERE, _PASSING = os.path.dirname(__file__), ("__getattr__", "as_dict")


def _in_lightning(*modules: str) -> list[str]:
    """Each module comes in two packages."""
    forms = {"pytorch": "pytorch_lightning", "fabric": "lightning_fabric"}
    parts = [module.split(".", 1) for module in modules]
    return [f"{top}.{rest}" for own, rest in parts for top in (f"lightning.{own}", forms[own])]


_OPENING = {  # a function that opens a path in compiled code, and that argument's place and name
    "torch.serialization": ("save", 1, "f", SAVING),
    "safetensors.numpy": ("save_file", 1, "filename", SAVING),
    "safetensors.torch": ("save_file", 1, "filename", SAVING),
    "pyarrow.parquet.core": ("read_table", 0, "source", READING),
}


@hook(*_OPENING)
def _compiled(module: Any) -> None:
    function, place, name, event = _OPENING[module.__name__]

    @watch(module, function)
    def opening(*arguments: Any, **options: Any) -> None:
        sys.audit(event, arguments[place] if arguments[place:] else options.get(name))


@hook("torch.utils.tensorboard.writer", "tensorboardX.writer")
def _tensorboard(module: Any) -> None:
    folders: dict[str, str] = {}
    summarised: set[str] = set()

    @watch(module.SummaryWriter, "add_scalar")
    def add_scalar(
        self: Any, tag: str, scalar_value: Any, global_step: Any = None, *_: Any, **__: Any
    ) -> None:
        # Lightning's placeholder, and what `add_hparams` hands to a writer of its own.
        if (tag != "hp_metric" or scalar_value != -1) and tag not in summarised:
            folder = str(getattr(self, "log_dir", None) or self.logdir).rstrip("/")
            if folders.setdefault(tag, folder) != folder:  # as with a writer for each split
                # A default folder is runs/DATE_TIME_HOST, and then the writer's `comment`.
                host, comment = os.path.basename(folder).partition(f"_{os.uname()[1]}")[1:]
                usual, tag = tag, f"{f'runs{comment}' if host else os.path.basename(folder)}/{tag}"
                warn(f"two SummaryWriters log `{usual}`: the second one's is read as `{tag}`.")
            report_values("TensorBoard", {tag: scalar_value}, global_step)

    @watch(module.SummaryWriter, "add_scalars")
    def add_scalars(
        _: Any, main_tag: str, tag_scalar_dict: Any, global_step: Any = None, *a: Any, **k: Any
    ) -> None:
        values = {f"{main_tag}/{tag}": value for tag, value in tag_scalar_dict.items()}
        report_values("TensorBoard", values, global_step)

    @around(module.SummaryWriter, "add_hparams")
    def add_hparams(
        usual: Any, self: Any, hparam_dict: Any, metric_dict: Any, *a: Any, **k: Any
    ) -> Any:
        safely(report_values, "TensorBoard", metric_dict, kind="result")
        summarised.update(metric_dict)
        try:
            return usual(self, hparam_dict, metric_dict, *a, **k)
        finally:
            summarised.clear()


@hook(*_in_lightning("pytorch.trainer.connectors.logger_connector.logger_connector"))
def _lightning(module: Any) -> None:
    @watch(getattr(module, "_LoggerConnector", None) or module.LoggerConnector, "log_metrics")
    def log_metrics(self: Any, metrics: Any, step: Any = None) -> None:
        metrics = dict(metrics)
        usual = metrics.pop("step", self.trainer.fit_loop.epoch_loop._batches_that_stepped)
        report_values("Lightning", metrics, usual if step is None else step)


@hook(*_in_lightning("fabric.fabric"))
def _fabric(module: Any) -> None:
    @watch(module.Fabric, "log_dict")
    def log_dict(self: Any, metrics: Any, step: Any = None) -> None:
        report_values("Lightning", metrics, step)


@hook(*_in_lightning("pytorch.loggers.mlflow"))
def _lightning_mlflow(module: Any) -> None:
    @around(module.MLFlowLogger, "__init__")
    def init(usual: Any, *arguments: Any, **options: Any) -> None:
        if len(arguments) < 4 and not (options.get("tracking_uri") or "save_dir" in options):
            options["tracking_uri"] = __import__("mlflow").get_tracking_uri()
        usual(*arguments, **options)


@hook("transformers.trainer")
def _trainer(module: Any) -> None:
    @watch(module.Trainer, "log")
    def log(self: Any, logs: Any, *_: Any, **__: Any) -> None:
        report_values("Trainer", {"epoch": self.state.epoch, **logs}, self.state.global_step)


@hook("keras.src.callbacks", "tf_keras.src.callbacks")
def _keras(module: Any) -> None:
    @watch(module.CallbackList, "on_train_begin")
    def on_train_begin(self: Any, *_: Any, **__: Any) -> None:
        self._is_fitting = True

    @watch(module.CallbackList, "on_epoch_end")
    def on_epoch_end(self: Any, epoch: int, logs: Any = None) -> None:
        report_values("Keras", logs or {}, epoch + 1, run=_number_of(self.model))

    @watch(module.CallbackList, "on_test_end")
    def on_test_end(self: Any, logs: Any = None) -> None:
        """`evaluate` gives the same names as `fit`."""
        if logs and not hasattr(self, "_is_fitting"):
            values = {f"evaluate/{name}": value for name, value in logs.items()}
            report_values("Keras", values, kind="result", run=object())


def _number_of(model: Any) -> object:
    """An `id` may pass to the next fold's model."""
    return vars(model).setdefault("_sweep_run", object())


@hook("wandb.sdk.wandb_run", "wandb.sdk.lib.noop_run")
def _wandb_log(module: Any) -> None:
    from fnmatch import fnmatchcase

    run = getattr(module, "NoopRun", None) or module.Run
    summaries: dict[str, list[str]] = {}
    totals: dict[tuple[str, str], Any] = {}
    step_key: list[str | None] = []
    axes: dict[str, str] = {}
    """The `step_metric` of each pattern of names."""
    latest: dict[str, Any] = {}
    highest: dict[str, float] = {}

    @watch(run, "define_metric")
    def define_metric(
        self: Any, name: str, step_metric: Any = None, *_: Any, summary: Any = None, **__: Any
    ) -> None:
        summaries[name] = (summary or "").split(",")
        if step_metric:
            axes[name] = getattr(step_metric, "name", step_metric)

    def summarise(key: tuple[str, str], value: float) -> dict[str, float]:
        name, (low, high, mean, count) = key[1], totals.get(key, (value, value, 0, 0))
        low, high, mean = min(low, value), max(high, value), mean + (value - mean) / (count + 1)
        totals[key] = low, high, mean, count + 1
        asked = [how for form in summaries if fnmatchcase(name, form) for how in summaries[form]]
        ways = {"min": low, "max": high, "mean": mean}
        return {f"{name}.{how}": x for how, x in ways.items() if how in asked}

    @watch(run, "log")
    def log(self: Any, data: Any, step: Any = None, *_: Any, **__: Any) -> None:
        # The first call decides whether the script counts steps itself, so that curves agree.
        step_key[:] = step_key or [next((key for key in STEP_KEYS if key in data), None)]
        named = [step, data.get(step_key[0]), vars(self).get("_local_step")]
        whole = [n for n in map(scalar, named) if isinstance(n, (int, float)) and n % 1 == 0]
        latest.update(values := flat(data))
        by_step: dict[Any, dict[str, Any]] = {}
        for name, value in values.items():
            forms = [form for form in axes if fnmatchcase(name, form)]
            own = latest.get(axes[max(forms, key=len)]) if forms else None
            if own is None and whole:  # a count that falls has begun again, so its point goes last
                highest[name] = max(whole[0], highest.get(name, 0))
                own = whole[0] if step is not None or whole[0] == highest[name] else None
            by_step.setdefault(own, {})[name] = value
        for at, together in by_step.items():
            report_values("W&B", together, at, run=self.id)
        for name, value in values.items() if summaries else ():
            if not isinstance(value, str) and value == value:
                report_values("W&B", summarise((self.id, name), value), kind="result", run=self.id)


@hook("wandb.sdk.wandb_summary")
def _wandb_summary(module: Any) -> None:
    @watch(module.Summary, "update")
    def update(self: Any, d: Any) -> None:
        run = getattr(sys.modules["wandb"].run, "id", None)
        report_values("W&B", d, kind="result", run=run)


@hook("wandb.sdk.wandb_config")
def _wandb_reads(module: Any) -> None:
    """The trial's values replace the script's there, which is of no use unless it reads them."""
    told: set[str] = set()
    library = os.path.dirname(os.path.dirname(module.__file__))

    def is_the_scripts() -> bool:
        frame: Any = sys._getframe()
        while frame.f_code.co_filename.startswith(_HERE) or frame.f_code.co_name in _PASSING:
            frame = frame.f_back
        return not frame.f_code.co_filename.startswith(library)

    def tell(key: str) -> None:
        if key not in told and is_the_scripts():
            told.add(key)
            send("config read", key)
            took_parameters()

    def offer(config: Any) -> None:
        if is_the_scripts():
            _offer(config)

    for name in ("__getitem__", "get"):
        watch(module.Config, name)(lambda self, key, *_: tell(str(key)))
    for name in ("keys", "items"):
        watch(module.Config, name)(lambda self: tell("*"))
    for name in ("__setitem__", "__setattr__"):
        watch(module.Config, name)(lambda self, key, value: offer({key: value}))
    watch(module.Config, "update")(lambda self, d, *_, **__: offer(d))


def _offer(config: Any) -> None:
    config = config if isinstance(config, dict) else getattr(config, "__dict__", {})
    send("config offered", flat(config))


@hook("wandb")
def _wandb(wandb: Any) -> None:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ["WANDB_SWEEP_PARAM_PATH"] = own_file("wandb.yaml")  # as W&B's own agent does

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

    @around(wandb, "login")
    def login(usual: Any, *arguments: Any, **options: Any) -> Any:
        return or_offline(usual, lambda: False, *arguments, **options)

    @around(wandb, "init")
    def init(usual: Any, *arguments: Any, **options: Any) -> Any:
        safely(_wandb_config, options.get("config"))
        safely(_offer, options.get("config"))
        offline = functools.partial(usual, *arguments, **{**options, "mode": "offline"})
        is_disabled = (options.get("mode") or os.environ.get("WANDB_MODE")) == "disabled"
        noop = os.path.join(os.path.dirname(wandb.__file__), "sdk/lib/noop_run.py")
        if is_disabled and not os.path.exists(noop):  # older ones then refuse a sweep's values
            return offline()
        return or_offline(usual, offline, *arguments, **options)

    _wandb_config(None)


def _wandb_config(defaults: Any) -> None:
    """A dotted name is given both whole and nested, unless the script's defaults show which."""
    import json

    import yaml

    config, defaults = {}, defaults if isinstance(defaults, dict) else {}
    for name, value in facts()["given"].items():
        if name in defaults or name.partition(".")[0] not in defaults:
            config[name] = value
        if "." in name and name not in defaults:
            *above, last = name.split(".")
            config.setdefault(above[0], json.loads(json.dumps(defaults.get(above[0], {}))))
            functools.reduce(lambda at, key: at.setdefault(key, {}), above, config)[last] = value
    with open(partial := own_file(f"wandb.{os.getpid()}"), "w") as file:
        yaml.safe_dump({name: {"value": value} for name, value in config.items()}, file)
    os.replace(partial, own_file("wandb.yaml"))


@hook("hydra.core.override_parser.overrides_parser")
def _hydra_syntax(module: Any) -> None:
    @around(module.OverridesParser, "parse_overrides")
    def parse_overrides(usual: Any, self: Any, overrides: list[str]) -> Any:
        spelt = (safely(facts) or {}).get("hydra", {})

        def respelt(override: str) -> str:
            if (rest := override.lstrip("+")) == override and rest in spelt:  # so it must exist
                send("parsed", rest.partition("=")[0], "same", "", "", "")
                took_parameters()
            return override.replace(rest, spelt.get(rest, rest), 1)

        return usual(self, list(map(respelt, overrides)))


@hook("hydra._internal.hydra")
def _hydra(module: Any) -> None:
    @around(module.Hydra, "run")
    def run(usual: Any, *arguments: Any, **options: Any) -> Any:
        job = usual(*arguments, **options)
        value = job.return_value
        value = dict(enumerate(value)) if isinstance(value, (list, tuple)) else value
        safely(report_values, "Hydra", {"value": value}, kind="result")
        return job
