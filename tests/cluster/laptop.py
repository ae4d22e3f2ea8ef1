"""The user's machine, which reaches the dashboard through a tunnel and holds every login."""

import json
import shutil
import subprocess
from pathlib import Path

from tests.cluster.hosts import OFFLINE, THIS_CHECKOUT
from tests.cluster.nodes import DASHBOARD
from tests.cluster.services import BIN


class Laptop:
    def __init__(self, scratch, cluster, services):
        self.folder = scratch / "laptop/project"
        self.data = scratch / "laptop/data"
        self.heard = ""
        self._head = cluster.head
        self._environment = OFFLINE | THIS_CHECKOUT | services.mlflow_login | services.s3_login
        self._environment |= {
            "PATH": "/usr/bin:/bin",
            "HOME": str(scratch / "laptop"),
            "SWEEP_DATA": str(self.data),
            "RAY_AUTH_TOKEN": cluster.token,
        }
        shutil.copytree(Path(__file__).with_name("project"), self.folder)
        shutil.copytree(Path(__file__).with_name("data"), self.data)

    def sweep(self, *arguments, code=0, address=DASHBOARD, **environment):
        done = subprocess.run(
            [*self._head.tunnel, BIN / "sweep", *arguments, "--address", address],
            cwd=self.folder,
            env=self._environment | environment,
            capture_output=True,
            text=True,
            timeout=1200,
            start_new_session=True,
        )
        self.heard += done.stdout + done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def submit(self, name, *overrides, sweep="walk.yaml", flags=(), **options):
        settings = [f"--set={override}" for override in (f"name={name}", *overrides)]
        return self.sweep("submit", sweep, *settings, *flags, **options)

    def finish(self, name, code=0):
        """Wait for the sweep's job to end, and return its log."""
        return self.sweep("logs", name, "--follow", code=code).stdout

    def status(self, name):
        return json.loads(self.sweep("status", name, "--json").stdout)
