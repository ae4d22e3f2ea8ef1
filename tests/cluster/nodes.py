"""A Ray cluster by `ray start`: a head that runs no trial, and two workers that declare GPUs."""

import json
import re
import secrets
import time
from contextlib import suppress

import psutil

from tests.cluster.hosts import ROOT, Host, wait_until
from tests.cluster.services import BIN

DASHBOARD = "http://127.0.0.1:8265"
_PATIENCE = {  # for a machine that is busy with other work
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_timeout_ms": "5000",
    "RAY_health_check_failure_threshold": "5",
    "RAY_agent_register_timeout_ms": "600000",
    "RAY_worker_register_timeout_seconds": "600",
    "RAY_DASHBOARD_STARTUP_TIMEOUT_S": "600",
    "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": "600",
    "RAY_memory_monitor_refresh_ms": "0",
    "RAY_worker_niceness": "0",
}
_RAYS_OWN = re.compile(
    r"^bash -c mount|/site-packages/ray/|^ray-dashboard|^ray::(IDLE|DashboardAgent|RuntimeEnvAgent)"
    r"|-m ray\.util\.client|multiprocessing\.(resource_tracker|forkserver)"
)


class Cluster:
    def __init__(self, scratch):
        self.token = secrets.token_hex(32)
        self.head = Host("head", scratch)
        self.workers = [Host("worker-a", scratch), Host("worker-b", scratch)]
        self.hosts = [self.head, *self.workers]
        for host in self.hosts:
            (host.home / ".ray").mkdir()
            (host.home / ".ray/auth_token").write_text(self.token)

    def start(self):
        """The hosts that are off. A worker has two CPUs and one GPU."""
        self._start([self.head], "--head", "--num-cpus=0", "--dashboard-host=127.0.0.1")
        self.start_workers(*self.workers)

    def start_workers(self, *hosts, **environment):
        options = (f"--address={self.head.address}:6379", "--num-cpus=2", "--num-gpus=1")
        self._start(hosts, *options, **environment)

    def ray(self, *arguments):
        return self.head.run(BIN / "ray", *arguments).stdout

    def wait_for_nodes(self, number):
        """Until the head has missed those that are off."""
        listing = ("list", "nodes", "--filter=state=ALIVE", "--format=json")
        wait_until(lambda: len(json.loads(self.ray(*listing))) == number, f"{number} live nodes")

    def would_launch(self):
        """The nodes of ray_cluster.yaml that the present demand calls for."""
        return json.loads(self.autoscaler("would_launch").splitlines()[-1])

    def autoscaler(self, action):
        script, file = ROOT / "tests/cluster/autoscaler.py", ROOT / "ray_cluster.yaml"
        return self.head.run(
            *(BIN / "python", "-P", script, action, file, f"{self.head.address}:6379"),
            RAY_AUTH_MODE="token",
        ).stdout

    def strays(self):
        """The processes that an idle cluster would not have."""
        commands = [command for host in self.hosts for _, command in host.processes()]
        return [command for command in commands if not _RAYS_OWN.search(command)]

    def power_off(self):
        for host in self.hosts:
            host.power_off()

    def _start(self, hosts, *options, **environment):
        for _ in range(3):  # Ray gives a new node 30 s, whatever else the machine is doing
            off = [host for host in hosts if not host.is_on]
            starting = {host: _ray_start(host, options, environment) for host in off}
            failed = [host for host, process in starting.items() if process.wait()]
            if not failed:
                return
            for host in failed:
                host.power_off()
        raise ChildProcessError(failed[0].log.read_text())


def shut_down(worker):
    """As a machine that is given notice does: it asks its processes to end, and then goes off."""
    rays = [process for process, command in worker.processes() if not command.startswith("bash")]
    for process in rays:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    time.sleep(5)
    worker.power_off()


def _ray_start(host, options, environment):
    host.boot()
    own = (f"--node-ip-address={host.address}", "--object-store-memory=200000000")
    return host.start(BIN / "ray", "start", *own, *options, **_PATIENCE, **environment)
