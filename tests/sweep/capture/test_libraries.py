"""Each library's real package, offline, against the values that the script itself computed."""

import json
import socket
import sysconfig
import venv
from collections import defaultdict

import pytest

from sweep.capture import collector
from sweep.events import Points
from sweep.store.curves import Curves
from sweep.worker.reports import Success

LOSSES = [(0, 0.5), (1, 0.25), (2, 0.125)]
LOOP = f"for step, loss in {LOSSES}:"


@pytest.fixture(autouse=True)
def offline(lab, monkeypatch):
    with socket.socket() as closed:  # bound but not listening, so connections are refused
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("HOME", str(lab.folder / "home"))
        for name in ("WANDB_API_KEY", "WANDB_MODE", "NETRC"):
            monkeypatch.delenv(name, raising=False)
        for name in ("DO_NOT_TRACK", "HF_HUB_OFFLINE"):
            monkeypatch.setenv(name, "true")
        yield


def run(bench, script, *arguments, python="python", **options):
    bench.lab.write("a.py", script)
    ending = bench.run((python, "a.py", *arguments), **options)
    assert (type(ending), bench.ended.warnings) == (Success, ()), bench.output
    return ending


def curves(bench):
    stored, found = Curves(), defaultdict(list)
    for logged in bench.logged:
        stored.apply(Points(trial="key", **vars(logged)))
    for _, (name, step, value, _) in stored.points():
        found[name].append((step, value))
    return found


def own(bench):
    """What the script computed."""
    return json.loads((bench.own / "files/own").read_text())


@pytest.mark.parametrize("module", ["torch.utils.tensorboard", "tensorboardX"])
def test_tensorboard_s_scalars_are_read_and_its_folder_is_the_trial_s(bench, module):
    script = f"""
        import numpy
        from {module} import SummaryWriter
        writer = SummaryWriter()
        {LOOP}
            print(f"epoch {{step}} val/loss={{loss:.1f}}")
            writer.add_scalar("val/loss", numpy.float32(loss), global_step=step)
            writer.add_scalars("acc", {{"a": 1 - loss}}, 10 * step)
        writer.close()
    """
    ending = run(bench, script, names=("val/loss",))
    assert curves(bench) == {"val/loss": LOSSES, "acc/a": [(0, 0.5), (10, 0.75), (20, 0.875)]}
    assert ending.results == {"val/loss": 0.125, "acc/a": 0.875}
    assert bench.ended.sources["val/loss"] == "TensorBoard"
    assert list(bench.own.glob("files/runs/*/events.*"))
    assert not (bench.lab.folder / "runs").exists()


def test_two_writers_with_one_tag_give_two_curves_also_where_rank_is_minus_1(bench, monkeypatch):
    study = """
        from tensorboardX import SummaryWriter
        def train(params, trial):
            SummaryWriter().add_scalar("loss", 1)
            SummaryWriter(comment="_val").add_scalar("loss", 2)
    """
    monkeypatch.setenv("LOCAL_RANK", "-1")
    ending = bench.call(study)
    assert ending.results == {"loss": 1, "runs_val/loss": 2}
    assert "two SummaryWriters" in bench.ended.warnings[0]


def test_a_python_without_sweeplab_is_read_and_imports_no_library_unasked(bench):
    venv.create(theirs := bench.lab.folder / "theirs", symlinks=True)
    (packages,) = theirs.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    script = f"""
        import importlib.util, sys
        assert not importlib.util.find_spec("sweep")
        assert not {{"numpy", "wandb", "mlflow", "torch", "yaml"}} & sys.modules.keys()
        import tensorboardX
        writer = tensorboardX.SummaryWriter("logs")
        {LOOP} writer.add_scalar("loss", loss, step)
    """
    run(bench, script, python=str(theirs / "bin/python"))
    assert curves(bench) == {"loss": LOSSES}


LIGHTNING = """
    import json, torch, lightning as L
    from lightning.pytorch.loggers import CSVLogger, MLFlowLogger
    losses = []
    class Model(L.LightningModule):
        def __init__(self):
            super().__init__()
            self.line = torch.nn.Linear(1, 1)
        def training_step(self, batch, _):
            return self.line(batch).square().mean()
        def validation_step(self, batch, _):
            self.log("val_loss", loss := self.line(batch).square().mean(), prog_bar=True)
            losses.append(loss.item())
        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)
    def train(params, trial):
        data = torch.utils.data.DataLoader(torch.ones(2, 1), 2, num_workers=1)
        logger = eval(params["logger"])
        L.Trainer(max_epochs=2, logger=logger).fit(Model(), data, data)
        json.dump(losses[1:], open("own", "w"))  # the first was a sanity check
"""


@pytest.mark.slow
def test_lightning_is_read_inside_a_function_with_any_logger(bench):
    for logger in ("True", "CSVLogger('logs')", "False", "MLFlowLogger('e')"):
        ending = bench.call(LIGHTNING, params={"logger": logger}, libraries=("lightning",))
        assert curves(bench) == {"val_loss": list(enumerate(own(bench)))}, bench.output
        assert ending.results["val_loss"] == own(bench)[-1]
    assert (bench.own / "files/lightning_logs").is_dir()
    assert not {"lightning_logs", "mlruns"} & {p.name for p in bench.lab.folder.iterdir()}


@pytest.mark.slow
def test_trainer_s_values_count_once_and_in_full(bench):
    script = """
        import json, torch
        from transformers import Trainer, TrainingArguments
        class Model(torch.nn.Linear):
            def forward(self, x, labels):
                return {"loss": (super().forward(x) - labels).square().mean()}
        data = [{"x": torch.ones(1), "labels": torch.ones(1) * 3}] * 8
        settings = TrainingArguments(num_train_epochs=2, eval_strategy="epoch", logging_steps=1,
                                     use_cpu=True, report_to="tensorboard", learning_rate=0.1)
        trainer = Trainer(Model(1, 1), settings, train_dataset=data, eval_dataset=data)
        trainer.train()
        history = [each for each in trainer.state.log_history if "eval_loss" in each]
        json.dump([[each["step"], each["eval_loss"]] for each in history], open("own", "w"))
        trainer.evaluate()
    """
    ending = run(bench, script, params={"learning_rate": 0.1}, names=("eval/loss",))
    found, expected = curves(bench), list(map(tuple, own(bench)))
    assert found["eval_loss"] == found["eval/loss"] == expected
    assert [name for name in found if "/" in name] == ["eval/loss"]
    assert "learning_rate" in found.keys() - ending.results.keys()
    assert not (bench.lab.folder / "trainer_output").exists()


@pytest.mark.parametrize("mode", [None, "disabled"])
def test_wandb_gets_the_parameters_and_needs_no_login(bench, mode):
    script = f"""
        import json, wandb
        wandb.login() if not {mode!r} else None
        run = wandb.init(config={{"lr": 1, "seed": 0, "opt": {{"a": 1, "b": 2}}}}, mode={mode!r})
        json.dump(dict(wandb.config), open("own", "w"))
        run.define_metric("lo*", summary="max,mean")
        {LOOP} wandb.log({{"loss": loss, "val": {{"acc": 1 - loss}}, "plot": wandb.Histogram([1])}})
        run.summary["loss"] = 7
        wandb.finish()
    """
    ending = run(bench, script, params={"lr": 1e-5, "opt.a": "no"})
    assert own(bench) == {"lr": 1e-5, "opt": {"a": "no", "b": 2}, "seed": 0}
    assert curves(bench)["loss"] == LOSSES
    summaries = {"loss.max": 0.5, "loss.mean": pytest.approx(0.875 / 3)}
    assert ending.results == {"loss": 0.125 if mode else 7, "val.acc": 0.875} | summaries
    assert len(list(bench.own.glob("files/wandb/offline-run-*"))) == (not mode)


def test_wandb_s_step_metric_is_followed_and_its_closing_text_is_not_read(bench):
    script = """
        import wandb
        with wandb.init(mode="offline") as run:
            run.define_metric("val/*", step_metric="round")
            for n in (10, 20):
                run.log({"round": n})
                run.log({"val/acc": n / 100, "loss": 1})
            run.summary["mse"] = 3.2e-06
    """
    assert run(bench, script, names=("mse",)).results["mse"] == 3.2e-06
    assert (curves(bench)["val/acc"], curves(bench)["mse"]) == ([(10, 0.1), (20, 0.2)], [])


@pytest.mark.parametrize("module", ["torch.utils.tensorboard", "tensorboardX"])
def test_the_result_is_at_the_highest_step_and_add_hparams_is_no_second_writer(bench, module):
    script = f"""
        from {module} import SummaryWriter
        writer = SummaryWriter()
        for step, acc in [(20, 0.5), (30, 0.9), (10, 0.25), (25, 0.75)]:
            writer.add_scalar("acc", acc, step)
        writer.add_scalar("loss", 1, 0)
        writer.add_hparams({{"a": 1}}, {{"loss": 2}})
    """
    assert run(bench, script).results == {"acc": 0.9, "loss": 2}
    assert sorted(curves(bench)["acc"]) == [(10, 0.25), (20, 0.5), (25, 0.75), (30, 0.9)]


@pytest.mark.slow
def test_keras_is_read_from_its_callbacks_and_jax_s_scalars_are_taken(bench, monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    script = """
        import jax, json, keras, numpy, tensorboardX
        model = keras.Sequential([keras.Input([1]), keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        x = numpy.arange(8.0)[:, None] / 8
        history = model.fit(x, x, batch_size=2, epochs=2, validation_data=(x, 2 * x)).history
        json.dump([history, model.evaluate(x, -x)], open("own", "w"))
        tensorboardX.SummaryWriter().add_scalar("a", jax.numpy.float32(0.5))
    """
    results = run(bench, script, names=("loss", "val_loss")).results
    history, tested = own(bench)
    assert curves(bench)["loss"] == list(enumerate(history["loss"], 1))
    last = {name: values[-1] for name, values in history.items()}
    assert results == last | {"evaluate/loss": tested, "a": 0.5}


@pytest.mark.slow
def test_an_mlflow_script_lands_in_the_trial_s_one_run(lab):
    script = f"""
        import json, mlflow
        from sklearn.linear_model import LinearRegression
        mlflow.set_experiment("mine")
        mlflow.sklearn.autolog(log_models=False, log_datasets=False)
        mlflow.start_run()
        mlflow.log_params({{"width": 8, "lr": "theirs"}})
        {LOOP} mlflow.log_metric("loss", loss, step=step)
        with mlflow.start_run(nested=True):
            mlflow.log_metrics({{"loss": 9}})
            mlflow.log_text("the child's", "notes/a.txt")
        LinearRegression().fit([[0], [1], [2]], [0, 2, 1])
        mlflow.log_text("kept", "notes/a.txt")
    """
    lab.write("a.py", script)
    lab.write("s.yaml", "command: python a.py\nfixed: {lr: 0.1}")
    lab.expect("run", "s.yaml")
    (only,) = lab.mlflow_runs()
    assert (only.info.status, lab.curve(only, "loss")) == ("FINISHED", LOSSES)
    assert only.data.metrics["training_r2_score"] == pytest.approx(0.25)
    assert only.data.params.items() >= {"width": "8", "lr": "0.1", "fit_intercept": "True"}.items()
    assert lab.artifact(only, "notes/a.txt").read_text() == "kept"
    assert {path.name for path in lab.folder.iterdir()} <= {"a.py", "s.yaml", "store", "home"}


def test_a_study_that_uses_mlflow_on_import_leaves_no_database(lab):
    lab.sweep("", "import mlflow\nmlflow.set_experiment('mine')\ndef train(params, trial): ...")
    lab.run("plan", "s.yaml")
    assert not {"mlflow.db", "mlruns"} & {path.name for path in lab.folder.iterdir()}


def test_a_script_s_own_tracker_is_reached_and_its_run_ends_when_it_is_stopped(bench, monkeypatch):
    from sweep.tracking.client import MlflowClient

    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    script = f"""
        import mlflow, time
        mlflow.set_tracking_uri("{(uri := f"file://{bench.lab.folder}/theirs")}")
        with mlflow.start_run():
            mlflow.log_metric("loss", 0.5)
            time.sleep(600)
    """
    bench.lab.write("a.py", script)
    bench.begin(("python", "a.py"))
    bench.until(lambda: bench.points)  # so it is read live
    bench.attempt.obey("prune")
    assert bench.end() == "pruned"
    (theirs,) = MlflowClient(uri).search_runs(["0"])
    assert (theirs.info.status, theirs.data.metrics) == ("KILLED", {"loss": 0.5})

    # Where that is the sweep's own MLflow, the script can read from it, but adds no run.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    script = f"""
        import mlflow
        mlflow.log_metric("seen", mlflow.get_run("{theirs.info.run_id}").data.metrics["loss"])
    """
    bench.worker.close()
    assert run(bench, script).results == {"seen": 0.5}
    assert len(MlflowClient(uri).search_runs(["0"])) == 1


def test_hydra_gets_each_value_as_it_is_in_the_file_and_a_folder(bench):
    texts = ["epoch=3.pt", "a,b", "007", "null", "it's", "C:\\a\\", "\\'", "", "é ü"]
    params = {f"t{n}": text for n, text in enumerate(texts)}
    params |= {"clip": None, "on": True, "lr": 1e-5, "layers": [{"k": 1, "a b": None}, "x y"]}
    bench.lab.write("conf/c.yaml", "defaults: [{opt: sgd}, _self_]")
    bench.lab.write("conf/opt/sgd.yaml", "name: sgd")
    bench.lab.write("conf/opt/adam.yaml", "name: adam")
    script = """
        import hydra, json, omegaconf
        @hydra.main(version_base=None, config_path="conf", config_name="c")
        def main(config):
            json.dump(omegaconf.OmegaConf.to_container(config), open("own", "w"))
            return 0.5
        main()
    """
    ending = run(bench, script, "opt={opt}", "+{name=value}", params=params | {"opt": "adam"})
    assert own(bench) == params | {"opt": {"name": "adam"}}
    assert ending.results == {"value": 0.5}
    assert list(bench.own.glob("files/outputs/*/*/.hydra/config.yaml"))
    assert not (bench.lab.folder / "outputs").exists()


@pytest.mark.slow
def test_under_torchrun_only_rank_0_counts(bench):
    script = """
        import json, os, tensorboardX
        rank = int(os.environ["RANK"])
        print(json.dumps({"a": rank}))
        print(f"b={rank}")
        tensorboardX.SummaryWriter().add_scalar("c", rank)
        assert rank == 0 or not os.path.exists("fail"), "on the second"
    """
    bench.lab.write("a.py", script)
    command = ("torchrun", "--nproc_per_node=2", "--rdzv_backend=c10d", "--local_addr=127.0.0.1")
    command += ("--rdzv_endpoint=127.0.0.1:0", "a.py")
    assert bench.run(command, names=("b",)).results == {"a": 0, "b": 0, "c": 0}
    assert curves(bench) == {name: [(0, 0)] for name in "abc"}
    assert "b=1" in bench.output
    bench.lab.write("fail", "")
    assert bench.run(command).error.endswith("AssertionError: on the second")


def test_json_has_a_name_alone_even_if_a_worse_source_spoke_long_before(bench, monkeypatch):
    script = """
        import os, time
        print("epoch 0 loss=9\\nepoch 1 loss=8")
        while not os.path.exists(os.environ["LAB"] + "/heard"):
            time.sleep(0.01)
        print('{"epoch": 1, "loss": 0.5}\\nepoch 1 loss=7')
    """
    monkeypatch.setattr(collector, "_PATIENCE_SECONDS", 0)
    bench.lab.write("a.py", script)
    bench.begin(("python", "a.py"), names=("loss",))
    bench.until(lambda: bench.points)
    bench.lab.write("heard", "")
    assert (bench.end().results["loss"], curves(bench)) == (0.5, {"loss": [(1, 0.5)]})
    run(bench, script, names=("loss",))  # the worker now knows to wait
    assert bench.points == [(1, {"loss": 0.5})]


def test_a_function_s_own_values_keep_priority_and_its_patterns_are_read(bench):
    study = """
        import tensorboardX
        def train(params, trial):
            writer = tensorboardX.SummaryWriter()
            for name in ("logged", "returned", "neither"):
                writer.add_scalar(name, 9, 0)
            trial.log(0, {"logged": 1})
            print("Accuracy on dev: 88%")
            return {"returned": 2}
    """
    results = bench.call(study, patterns={"acc": r"dev: (\d+)"}).results
    assert results == {"returned": 2, "neither": 9, "acc": 88}
    assert curves(bench)["logged"] == [(0, 1)]


def test_a_function_that_never_calls_log_can_be_pruned(bench):
    study = "import time\ndef train(params, trial):\n    print('loss=1')\n    time.sleep(600)"
    bench.lab.write("study.py", study)
    bench.begin("study.py:train", patterns={"loss": "=(.*)"})
    bench.until(lambda: bench.points)
    bench.attempt.obey("prune")
    assert bench.end() == "pruned"


def test_a_library_that_has_changed_is_said_to_and_the_script_goes_on(lab):
    lab.write("tensorboardX/__init__.py", "")
    lab.write("tensorboardX/writer.py", "class SummaryWriter: ...")
    lab.write("wandb.py", "")  # a module of the user's, with a library's name
    lab.write("a.py", """import tensorboardX.writer, wandb; print('{"loss": 1}')""")
    lab.write("s.yaml", "command: python a.py\ngrid: {n: [1, 2]}")
    said = " ".join(lab.expect("run", "s.yaml").stderr.split())
    assert said.count("Warning: in trial") == 1
    (warning,) = lab.json("status", "s")["warnings"]
    assert warning.startswith("In trial n=1 #0 and 1 more, capturing failed")
    assert "tensorboard: AttributeError" in warning
    assert warning in lab.expect("status").stdout
    assert "1 more, capturing failed" in (lab.home / "sweeps/s/report/report.html").read_text()
