"""The cloud launcher's file, as Ray reads it. Nothing here contacts a cloud."""

import re
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config

from sweep.worker import version

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def config():
    """With Ray's defaults filled in, since those install a nightly and expose the dashboard."""
    return prepare_config(yaml.safe_load((ROOT / "ray_cluster.yaml").read_text()))


def test_rays_schema_takes_the_file_and_not_a_misspelt_one(config):
    validate_config(config)
    with pytest.raises(Exception, match="max_wokers"):
        validate_config(config | {"max_wokers": 8})


def test_a_cpu_head_has_spot_gpu_workers_that_scale_from_zero(config):
    types = dict(config["available_node_types"])
    head = types.pop(config["head_node_type"])
    assert head["resources"] == {"CPU": 0}
    assert "InstanceMarketOptions" not in head["node_config"]
    [worker] = types.values()
    assert (worker["min_workers"], worker["resources"]["GPU"]) == (0, 1)
    assert worker["node_config"]["InstanceMarketOptions"] == {"MarketType": "spot"}
    assert "--autoscaling-config=" in config["head_start_ray_commands"][0]


@pytest.mark.parametrize("node", ["head", "worker"])
def test_each_node_installs_the_pinned_ray(config, node):
    [pinned] = re.findall(r"(?m)^ray==(.+)", (ROOT / "constraints.txt").read_text())
    # The autoscaler keeps its first commands, but sends each new worker the head's present files.
    assert config[f"{node}_setup_commands"] == ["bash ~/sweeplab/ray_setup.sh"]
    assert f"'ray[default]=={pinned}'" in (ROOT / "ray_setup.sh").read_text()


def test_the_setup_leaves_its_record_and_gives_shells_all_threads(tmp_path):
    """Nothing is installed: the commands that would do so are stand-ins."""
    for name in ("sudo", "python3", "pip", "activate"):
        (file := tmp_path / "venv/bin" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text("#!/bin/sh\n")
        file.chmod(0o755)
    (tmp_path / "sweeplab").symlink_to(ROOT)
    variables = {"HOME": tmp_path, "PATH": f"{file.parent}:/usr/bin:/bin", "OMP_NUM_THREADS": "1"}
    line = "bash ~/sweeplab/ray_setup.sh && source ~/.bashrc && echo ${OMP_NUM_THREADS-all}"
    assert subprocess.check_output(["bash", "-c", line], env=variables) == b"all\n"
    record = (tmp_path / "venv" / version._SETUP.name).read_text()
    assert record == (ROOT / "ray_setup.sh").read_text() + (ROOT / "constraints.txt").read_text()


def test_the_manuals_tunnel_leaves_the_keys_to_the_shell():
    """`cat` stands in for its `ssh -tt`. With job control, `&` alone does not close the input."""
    [line] = re.findall(r"(?m)^ray dashboard .*", (ROOT / "docs/cluster.md").read_text())
    script = f"set -m; ray() {{ cat >/dev/null; }}\n{line}\nwait; cat"
    assert subprocess.check_output(["bash", "-c", script], input=b"keys") == b"keys"


def test_the_nodes_get_every_package(config):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["setuptools"]["packages"]["find"]["include"]
    needed = {"pyproject.toml", "constraints.txt", "ray_setup.sh", project["project"]["readme"]}
    needed |= {pattern.rstrip("*") for pattern in packages}
    assert config["file_mounts"] == {f"~/sweeplab/{name}": name for name in needed}


def test_the_dashboard_is_on_loopback_behind_a_token(config):
    assert config["auth_mode"] == "token"
    [start] = config["head_start_ray_commands"]
    assert re.findall(r"--dashboard-host=(\S+)", start) == ["127.0.0.1"]
