"""Trials that train in several processes."""

import socket

import pytest

from sweep.worker.distributed import launched_apart, own_port
from sweep.worker.environment import trial_environment
from sweep.worker.failure import TrialFailure

LIGHTNING = """
    import lightning, torch

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(2, 1)
        def training_step(self, batch, index):
            return self.layer(batch).sum()
        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    def train(params, trial):
        trainer = lightning.Trainer(accelerator="cpu", devices=2, max_epochs=1, logger=False)
        trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(4, 2)))
"""


def test_slurms_ranks_do_not_reach_a_trial():
    slurm = {"PMI_RANK": "1", "PMI_SIZE": "2", "PMIX_RANK": "1", "SLURM_JOB_ID": "7"}
    assert trial_environment(slurm, 1, 0).keys() & slurm.keys() == {"SLURM_JOB_ID"}


def test_a_port_is_neither_another_trials_nor_in_use():
    with own_port() as first, own_port() as second:
        assert first["MASTER_PORT"] != second["MASTER_PORT"]
        server = socket.create_server(("127.0.0.1", int(first["MASTER_PORT"])))
    with server, own_port() as third:
        assert third["MASTER_PORT"] != first["MASTER_PORT"]


def test_torchrun_takes_the_trials_port_even_if_a_shell_script_names_another(monkeypatch):
    from torch.distributed import run

    with own_port() as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
    endpoint = run.get_rdzv_endpoint(run.parse_args(["--master_port=29500", "t.py"]))
    assert endpoint == f"127.0.0.1:{variables['MASTER_PORT']}"


def test_a_program_gets_its_own_port_in_place_of_the_users(lab, bench, monkeypatch):
    monkeypatch.setenv("MASTER_PORT", "29500")
    echo = '#!/bin/sh\necho "{\\"flag\\": ${1#*=}, \\"variable\\": $MASTER_PORT}"'
    lab.write("deepspeed", echo).chmod(0o755)
    results = bench.run(("./deepspeed", "t.py")).results
    assert results["flag"] == results["variable"] > 29500


@pytest.mark.parametrize(
    "line",
    [
        "torchrun --master-port PORT t.py --master_port=5",
        "torchrun --rdzv_backend=c10d --rdzv_endpoint=localhost:PORT t.py",
        "torchrun --rdzv_endpoint=localhost:0 t.py",
        "conda run accelerate launch --main_process_port=PORT t.py",
        "python -m torch.distributed.run --master_port=PORT -m t --master_port=5",
        "torchrun --master_port=PORT --no-python ./t",
        "python t.py --master_port=5",
        "python t.py --strategy deepspeed",
        "python -m t --out runs/deepspeed --config c.py",
        "./t.sh --strategy deepspeed",
    ],
)
def test_only_a_launchers_fixed_port_is_replaced(monkeypatch, line):
    monkeypatch.setenv("MASTER_PORT", "29600")
    assert (
        launched_apart(line.replace("PORT", "29500").split())
        == line.replace("PORT", "29600").split()
    )


def test_deepspeed_may_not_choose_its_own_cards(monkeypatch):
    monkeypatch.setenv("MASTER_PORT", "29600")
    with pytest.raises(TrialFailure, match=r"`--num_gpus=2`.*resources\.gpu"):
        launched_apart(["deepspeed", "--num_gpus=2", "t.py"])
    assert launched_apart(["deepspeed", "t.py", "--num_gpus=2"])[-1] == "--num_gpus=2"


@pytest.mark.slow
def test_lightning_on_two_devices_is_refused_with_the_cause(bench):
    error = bench.call(LIGHTNING).error
    assert "starts its script again" in error
    assert 'strategy="ddp_spawn"' in error
