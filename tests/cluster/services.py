"""A team's services, on one host: MLflow on PostgreSQL with a login, and S3."""

import json
import secrets
import socket
import sys
from contextlib import suppress
from pathlib import Path

from tests.cluster.hosts import ROOT, wait_until

BIN = Path(sys.executable).parent
POSTGRESQL = max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default=None)
WEED = ROOT / "build/seaweedfs/bin/weed"
BUCKET = "sweeps"
_DATABASE = "postgresql+psycopg2://postgres@127.0.0.1/postgres"


def wait_for_port(host, port, process):
    def is_open():
        assert process.poll() is None, host.log.read_text()[-3000:]
        with suppress(OSError), socket.create_connection((host.address, port), timeout=5):
            return True

    wait_until(is_open, f"port {port} of {host.name}")


class Services:
    def __init__(self, host):
        self.host = host
        self.mlflow_login = {
            "MLFLOW_TRACKING_URI": f"http://{host.address}:5000",
            "MLFLOW_TRACKING_USERNAME": "team",
            "MLFLOW_TRACKING_PASSWORD": secrets.token_hex(12),
        }
        self.s3_login = {
            "AWS_ENDPOINT_URL": f"http://{host.address}:8333",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "team",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(12),
        }

    def start(self):
        self.host.boot()
        self._start_s3()
        self._start_postgresql()
        self._start_mlflow()

    def wait(self):
        wait_for_port(self.host, 8333, self._s3)
        self.s3().create_bucket(Bucket=BUCKET)
        wait_for_port(self.host, 5000, self._mlflow)

    def s3(self):
        import boto3

        return boto3.client(
            "s3",
            endpoint_url=self.s3_login["AWS_ENDPOINT_URL"],
            region_name=self.s3_login["AWS_DEFAULT_REGION"],
            aws_access_key_id=self.s3_login["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=self.s3_login["AWS_SECRET_ACCESS_KEY"],
        )

    def kill_mlflow(self):
        self._kill("mlflow", self._mlflow)

    def kill_s3(self):
        self._kill("weed", self._s3)

    def revive_mlflow(self):
        if self._mlflow.poll() is not None:
            self._start_mlflow()
        wait_for_port(self.host, 5000, self._mlflow)

    def revive_s3(self):
        if self._s3.poll() is not None:
            self._start_s3()
        wait_for_port(self.host, 8333, self._s3)

    def _kill(self, name, started):
        for process, command in self.host.processes():
            if name in command:
                process.kill()
        started.wait()

    def _start_s3(self):
        key = {"accessKey": "team", "secretKey": self.s3_login["AWS_SECRET_ACCESS_KEY"]}
        team = {"name": "team", "credentials": [key], "actions": ["Admin", "Read", "Write", "List"]}
        (self.host.home / "s3.json").write_text(json.dumps({"identities": [team]}))
        self._s3 = self.host.start(
            *(WEED, "server", "-dir=.", f"-ip={self.host.address}", "-master.telemetry=false"),
            *("-master.volumeSizeLimitMB=64", "-volume.max=30", "-volume.minFreeSpace=100MiB"),
            *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
        )

    def _start_postgresql(self):
        as_postgres = ("setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups")
        data = ("-D", "/tmp/postgresql")
        self.host.run(*as_postgres, POSTGRESQL.with_name("initdb"), *data, "--no-sync", "-Atrust")
        options = ("--wait", "--timeout=600", "--log=/tmp/postgresql/log", "-o", "-F -k /tmp")
        self.host.run(*as_postgres, POSTGRESQL.with_name("pg_ctl"), "start", *data, *options)

    def _start_mlflow(self):
        (self.host.home / "auth.ini").write_text(
            f"[mlflow]\ndefault_permission = READ\ndatabase_uri = {_DATABASE}\n"
            "auth_cache_ttl_seconds = 3600\n"  # or else every request pays for a password hash
        )
        self._mlflow = self.host.start(
            *(BIN / "mlflow", "server", "--app-name=basic-auth", "--workers=1"),
            *(f"--host={self.host.address}", f"--backend-store-uri={_DATABASE}"),
            "--artifacts-destination=/tmp/artifacts",
            MLFLOW_AUTH_CONFIG_PATH="auth.ini",
            MLFLOW_AUTH_ADMIN_USERNAME="team",
            MLFLOW_AUTH_ADMIN_PASSWORD=self.mlflow_login["MLFLOW_TRACKING_PASSWORD"],
            MLFLOW_FLASK_SERVER_SECRET_KEY=secrets.token_hex(12),
            MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        )
