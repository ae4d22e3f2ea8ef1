"""Several hosts on one machine: each has its own network address, disk and process table.

Their switch is in a network namespace of its own, which has no other link. So nothing here can
reach the machine's network, nor be reached from it.
"""

import ctypes
import os
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
ADDRESSES = {
    "laptop": "10.77.0.1",
    "services": "10.77.0.2",
    "head": "10.77.0.10",
    "worker-a": "10.77.0.11",
    "worker-b": "10.77.0.12",
    "slurm-a": "10.77.0.21",
    "slurm-b": "10.77.0.22",
}
OFFLINE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "true",
    "HF_HUB_OFFLINE": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "RAY_USAGE_STATS_ENABLED": "0",
}
THIS_CHECKOUT = {"PYTHONPATH": str(ROOT)}  # whichever one is installed
_SOFTWARE = (ROOT, Path(sys.prefix), Path(sys.base_prefix))
_CLONE_NEWNET = 0x40000000


def wait_until(condition, what, seconds=600):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if found := condition():
            return found
        time.sleep(0.2)
    raise TimeoutError(f"waited {seconds} s for {what}")


@contextmanager
def private_network():
    """Move this thread, and what it starts, to a network that holds only the hosts."""
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/thread-self/ns/net").open() as usual:
        if libc.unshare(_CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "cannot make a network namespace")
        try:
            _ip("link set lo up", "link add switch type bridge")
            _ip(f"address add {ADDRESSES['laptop']}/24 dev switch", "link set switch up")
            yield
        finally:
            libc.setns(usual.fileno(), _CLONE_NEWNET)


class Host:
    """Its disk is its /tmp, which hides the other hosts' and holds its home folder."""

    def __init__(self, name, scratch):
        self.name = name
        self.address = ADDRESSES[name]
        self.disk = scratch / name
        self.home = self.disk / "home"
        self.log = scratch / f"{name}.log"
        self._boots = 0
        self._power = None
        self._started = []
        self.home.mkdir(parents=True)
        self.disk.chmod(0o1777)
        # Ray's head asks three cloud metadata services who it is, unless its home holds this file.
        (self.home / "ray_bootstrap_config.yaml").write_text("{}\n")
        names = "".join(f"{address} {host}\n" for host, address in ADDRESSES.items())
        (self.disk / "hosts").write_text(f"127.0.0.1 localhost\n{names}")
        (self.disk / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")

    @property
    def is_on(self):
        return self._power is not None

    def boot(self):
        # The first process waits on a pipe, so the host goes off even if the tests are killed.
        script = " && ".join([*self._mounts(), f"hostname {self.name}", "echo on", "read"])
        namespaces = ["--net", "--mount", "--uts", "--ipc", "--pid", "--mount-proc"]
        self._power = subprocess.Popen(
            ["unshare", *namespaces, "--kill-child", "bash", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        assert self._power.stdout.readline() == b"on\n"
        [self._init] = psutil.Process(self._power.pid).children()
        self._boots += 1
        self._cable = f"{self.name}.{self._boots}"
        mac = f"02:00:00:00:00:{self.address.rpartition('.')[2]:0>2}"  # as the others remember it
        _ip(
            f"link add {self._cable} type veth peer eth0 address {mac} netns {self._init.pid}",
            f"link set {self._cable} master switch up",
        )
        inside = ["link set lo up", f"address add {self.address}/24 dev eth0", "link set eth0 up"]
        _ip(*inside, through=self.tunnel)

    def power_off(self):
        """As a pre-emption does: the others hear nothing more, not even a closed connection."""
        if self.is_on:
            _ip(f"link delete {self._cable}")
            self._init.kill()
            for process in (*self._started, self._power):
                process.communicate()
            self._power, self._started = None, []

    @property
    def tunnel(self):
        """Put before a command, this lets it reach the host's loopback, as `ssh -L` would."""
        return ["nsenter", f"--target={self._init.pid}", "--net"]

    def start(self, *command, **environment):
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                **self._call(command, environment), stdout=log, stderr=subprocess.STDOUT
            )
        self._started.append(process)
        return process

    def run(self, *command, code=0, **environment):
        done = subprocess.run(
            **self._call(command, environment), capture_output=True, text=True, timeout=900
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def install_for_all_users(self):
        """If Python is in root's home, this host gets a folder there that holds nothing else."""
        home, kept = Path.home(), Path("/dev/shm/root")
        if inside := [folder for folder in _SOFTWARE if folder.is_relative_to(home)]:
            self.run("mount", "--mkdir", "--rbind", home, kept)
            self.run("mount", "-t", "tmpfs", "-o", "mode=755", "home", home)
        for folder in inside:
            self.run("mount", "--mkdir", "--rbind", kept / folder.relative_to(home), folder)

    def processes(self):
        if not self.is_on:
            return []
        table = Path(f"/proc/{self._init.pid}/ns/pid").readlink()
        found = []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                is_here = Path(f"/proc/{process.pid}/ns/pid").readlink() == table
                if is_here and process.status() != psutil.STATUS_ZOMBIE:
                    found.append((process, " ".join(process.cmdline()).strip()))
        return found

    def _call(self, command, environment):
        enter = [*self.tunnel, "--mount", "--uts", "--ipc", "--pid", "env", "--chdir=/tmp/home"]
        usual = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/tmp/home", "LANG": "C.UTF-8"}
        return {
            "args": [*enter, *map(str, command)],
            "env": usual | OFFLINE | THIS_CHECKOUT | environment,
            "stdin": subprocess.DEVNULL,
            "start_new_session": True,  # Linux shares the CPUs out by session
        }

    def _mounts(self):
        commands = [["mount", "-t", "tmpfs", "shm", "/dev/shm"]]
        for name in ("hosts", "nsswitch.conf"):
            commands.append(["mount", "--bind", self.disk / name, f"/etc/{name}"])
        for software in _SOFTWARE:
            if software.is_relative_to("/tmp"):
                inside = self.disk / software.relative_to("/tmp")
                commands += [["mkdir", "-p", inside], ["mount", "--bind", software, inside]]
        commands.append(["mount", "--rbind", self.disk, "/tmp"])
        return [shlex.join(map(os.fspath, command)) for command in commands]


def _ip(*commands, through=()):
    subprocess.run([*through, "ip", "-batch", "-"], input="\n".join(commands).encode(), check=True)
