import ipaddress
import os
import select
import sys
from pathlib import Path
from socket import create_server

import psutil
import pytest

import sweep

HEAVY = ["mlflow", "numba", "pandas", "ray", "torch"]


def loaded_by(lab, code):
    script = f"""
import sys
before = set(sys.modules)
try:
    {code}
finally:
    print(*{{name.partition(".")[0] for name in set(sys.modules) - before}})"""
    return set(lab.run(program=["-c", script]).stdout.splitlines()[-1].split())


def test_the_study_interface_needs_only_the_standard_library(lab):
    assert loaded_by(lab, "import sweep.study") - sys.stdlib_module_names == {"sweep", "analysis"}


@pytest.mark.parametrize("arguments", [["--help"], ["plan", "oc-vs-fa"], ["status"]], ids=str)
def test_quick_commands_load_no_heavy_library(lab, arguments):
    loaded = loaded_by(lab, f"from sweep.cli import app; app({arguments})")
    assert "typer" in loaded
    assert not loaded.intersection(HEAVY)


@pytest.mark.parametrize("module", ["reader", "runs"])
def test_telemetry_is_off_before_mlflow_is_imported(lab, monkeypatch, module):
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY", raising=False)
    script = f"""
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0].startswith("mlflow"):
        print(os.environ.get("MLFLOW_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(watch)
import sweep.tracking.{module}"""
    assert lab.run(program=["-c", script]).stdout == "true\n"


@pytest.mark.slow
def test_a_run_stays_on_loopback_and_its_trials_get_the_user_s_environment(lab, monkeypatch):
    study = """
        import os, time
        from pathlib import Path
        def train(params, trial):
            Path(os.environ["LAB"], "seen").write_text(str(Path.home()))
            while not Path(os.environ["LAB"], "go").exists():
                time.sleep(0.05)
            from late import VALUE
            return {"value": VALUE, "variables": dict(os.environ)}
    """
    lab.sweep("", study)
    lab.write("late.py", "VALUE = 1")
    for name in [name for name in os.environ if name.startswith("MLFLOW_")]:
        monkeypatch.delenv(name)
    proxy = create_server(("127.0.0.1", 0))
    proxies = dict.fromkeys(
        ("http_proxy", "HTTPS_PROXY"), f"http://127.0.0.1:{proxy.getsockname()[1]}"
    )
    users = proxies | {"MLFLOW_EXPERIMENT_NAME": "mine", "PYTHONWARNINGS": "default"}
    home = lab.folder / "home"
    home.mkdir()
    fonts = str(lab.folder / "fonts")  # matplotlib keeps a list of them, as for any program
    rules = str(Path.home() / ".cache/kingfisher/rule-cache")  # and so does the scanner of secrets
    caches = {"MPLCONFIGDIR": fonts, "KF_RULE_CACHE_DIR": rules}
    driver = lab.start("run", "s.yaml", HOME=str(home), **caches, **users)
    lab.wait_until((lab.folder / "seen").exists)
    processes = psutil.Process(driver.pid).children(recursive=True)
    sockets = [socket for process in processes for socket in process.net_connections()]
    # What keeps Ray from asking cloud metadata services who it is.
    (rays_home,) = {process.environ().get("HOME") for process in processes} - {str(home), None}
    assert (lab.folder / rays_home / "ray_bootstrap_config.yaml").exists()
    lab.write("late.py", "VALUE = 100")
    lab.write("go", "")
    driver.communicate(timeout=120)
    (run,) = sweep.runs("s").itertuples()
    assert (driver.returncode, run.value) == (0, 1)
    assert run.variables.items() >= users.items()
    assert [name for name in run.variables if "MLFLOW" in name] == ["MLFLOW_EXPERIMENT_NAME"]
    with proxy:
        assert select.select([proxy], [], [], 0)[0] == []  # nothing has tried to connect

    assert sockets
    for socket in sockets:
        address = ipaddress.ip_address(socket.laddr.ip)
        assert (getattr(address, "ipv4_mapped", None) or address).is_loopback
    assert (lab.folder / "seen").read_text() == str(home)
    assert [file.name for file in home.rglob("*") if file.is_file()] == ["empty.db.zlib"]
    assert not (lab.folder / rays_home).exists()
