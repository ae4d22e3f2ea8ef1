"""sweep.sbatch, under a real Slurm on two hosts that share one folder."""

import json
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.cluster.hosts import ROOT, Host, wait_until
from tests.cluster.services import BIN, wait_for_port

CONFIG = """
ClusterName=test
SlurmctldHost=slurm-a
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MessageTimeout=100
MailProg=/bin/true
StateSaveLocation=/tmp/state
SlurmdSpoolDir=/tmp/spool
SlurmctldPidFile=/tmp/slurmctld.pid
SlurmdPidFile=/tmp/slurmd.pid
GresTypes=gpu
NodeName=slurm-a,slurm-b CPUs=3 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES
"""


@pytest.fixture
def whole_before_and_idle_after():
    """The other tests' cluster is not needed."""


@pytest.fixture
def slurm(scratch):
    hosts = [Host("slurm-a", scratch), Host("slurm-b", scratch)]
    with ExitStack() as stack:
        shared = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        shared.chmod(0o755)
        (shared / "slurm.conf").write_text(CONFIG)
        (shared / "gres.conf").write_text("Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n")
        (shared / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # which nothing here uses
        for host in hosts:
            host.boot()
            stack.callback(host.power_off)
        hosts[0].install_for_all_users()
        setting = {"SLURM_CONF": str(shared / "slurm.conf")}
        wait_for_port(hosts[0], 6817, hosts[0].start("slurmctld", "-D", **setting))
        for host in hosts:
            wait_for_port(host, 6818, host.start("slurmd", "-D", **setting))
        yield hosts, shared, setting


def start_anothers_sweep(host, home, setting):
    home.mkdir()
    shutil.copy(host.home / "ray_bootstrap_config.yaml", home)
    (home / "who.yaml").write_text(
        "command: sh who.sh\nshared: who.txt\ntime_budget: 15m\nresources: {gpu: 0}"
    )
    (home / "who.sh").write_text("id -un > who.txt")
    shutil.chown(home, "nobody")
    return host.start(
        *("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "sbatch", "--wait"),
        *(f"--chdir={home}", "--nodes=1", f"--nodelist={host.name}", "--cpus-per-task=1"),
        *("--output=job.log", shutil.copy(ROOT / "sweep.sbatch", home), "who.yaml"),
        **setting,
        HOME=str(home),
        PATH=f"{BIN}:/usr/bin:/bin",
    )


def test_the_batch_script_runs_on_every_node_beside_another_users_and_leaves_nothing(slurm):
    hosts, shared, setting = slurm
    project = shutil.copytree(Path(__file__).with_name("project"), shared / "project")
    for host in hosts:
        (host.disk / "hold.lock").write_text("0")
    job = hosts[0].start(
        *("sbatch", "--wait", f"--chdir={project}", "--cpus-per-task=2", "--output=job.log"),
        "--time=20",
        *(ROOT / "sweep.sbatch", "walk.yaml", "--set", "storage=null"),
        **setting,
        SWEEP_DATA=str(ROOT / "tests/cluster/data"),
        PATH=f"{BIN}:/usr/bin:/bin",
    )
    anothers = start_anothers_sweep(hosts[0], home := shared / "nobody", setting)
    wait_until(
        lambda: job.poll() is not None or all((host.disk / "diary").exists() for host in hosts),
        "a trial on each node",
    )
    wait_until(lambda: anothers.poll() is not None or (home / "who.txt").exists(), "theirs too")
    for host in hosts:
        (host.disk / "hold.lock").write_text("99")
    assert job.wait(timeout=600) == 0, (project / "job.log").read_text()
    assert anothers.wait(timeout=600) == 0, (home / "job.log").read_text()
    assert (home / "who.txt").read_text() == "nobody\n"

    store = {"SWEEP_HOME": str(project / "sweep-runs")}
    status = json.loads(hosts[1].run(BIN / "sweep", "status", "walk", "--json", **store).stdout)
    assert status["counts"]["finished"] == 6
    plan = json.loads((project / "sweep-runs/sweeps/walk/plan.json").read_text())
    assert 0 < int(plan["sweep_file"].partition("time_budget:")[2]) <= 18 * 60
    wait_until(
        lambda: not any("ray" in command for host in hosts for _, command in host.processes()),
        "Ray's processes to end",
        seconds=90,
    )
    assert not list(project.glob("sweep-runs/sweeps/walk/[ws]*/*"))  # work and snapshot
    assert [folder for host in hosts for folder in host.disk.glob("ray-*")] == []
