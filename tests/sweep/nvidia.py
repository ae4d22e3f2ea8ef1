"""Stand-ins for nvidia-smi, and for the control program of MPS as NVIDIA's manual describes it."""

import json
import os
import subprocess
from contextlib import suppress

import psutil

from sweep.worker.mps import CONTROL, PIPES
from sweep.worker.processes import is_alive

# Its one server has the id 77. A client is a file in the folder of pipes, named by its process.
MPS = """#!/bin/sh
own=$(dirname "$0")
pipes=${CUDA_MPS_PIPE_DIRECTORY:-$own/default}
named=$pipes/nvidia-cuda-mps-control.pid
if [ "$1" = -d ]; then
  [ -e "$own/broken" ] && { echo "No luck" >&2; exit 1; }
  sleep 600 &
  echo $! | tee -a "$own/daemons" > "$named"
  echo "start ${CUDA_VISIBLE_DEVICES-all}" >> "$own/log"
  exit
fi
[ -e "$named" ] || { echo "Cannot find MPS control daemon process" >&2; exit 1; }
read -r command server client
case $command in
  get_server_list) echo 77 ;;
  get_client_list) for pid in $(ls "$pipes/clients"); do [ -e /proc/$pid ] && echo $pid; done ;;
  terminate_client) echo "terminate $server $client" >> "$own/log"; rm "$pipes/clients/$client"; echo 0 ;;
  quit) echo quit >> "$own/log"; [ -e "$own/deaf" ] || kill "$(cat "$named")"; rm "$named" ;;
esac
exit 0
"""  # noqa: E501
SMI = """#!/bin/sh
echo >> "$LAB/asked"
if [ "$1" = -L ]; then cat "$(dirname "$0")/tree"; else cat "$(dirname "$0")/table"; fi
"""
# For a trial to import. It notes SIGTERM in the control program's log, which shows their order.
CLIENT = """
import os, shutil, signal
from pathlib import Path

def connect():
    own = Path(shutil.which("nvidia-cuda-mps-control")).parent
    pipes = Path(os.environ.get("CUDA_MPS_PIPE_DIRECTORY", own / "default"))
    def note(*_):
        with open(own / "log", "a") as log:
            print("signal", os.getpid(), file=log)
        os._exit(1)
    signal.signal(signal.SIGTERM, note)
    if is_up := (pipes / "nvidia-cuda-mps-control.pid").exists():
        (pipes / "clients").mkdir(exist_ok=True)
        (pipes / "clients" / str(os.getpid())).touch()
    return is_up
"""


class Nvidia:
    def __init__(self, lab, monkeypatch, folder):
        self.folder, self._lab, self._patch = folder, lab, monkeypatch
        for name, text in ((CONTROL, MPS), ("nvidia-smi", SMI), ("log", ""), ("daemons", "")):
            lab.write(folder / name, text).chmod(0o755)
        lab.write("client.py", CLIENT)
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        for name in ("CUDA_VISIBLE_DEVICES", PIPES):
            monkeypatch.delenv(name, raising=False)
        self.has(0)

    def has(self, *used, total=16_384, slices=0, cpus=2):
        """A card for each figure of memory in use, in MiB. The first may be cut into `slices`."""
        tree = [f"GPU {n}: NVIDIA A100 (UUID: GPU-{n}abc)" for n in range(len(used))]
        tree[1:1] = [f"  MIG 1g.10gb     Device  {n}: (UUID: MIG-{n}def)" for n in range(slices)]
        table = [f"{n}, GPU-{n}abc, {each}, {total}" for n, each in enumerate(used)]
        for name, lines in (("tree", tree), ("table", table)):
            (self.folder / name).write_text("\n".join(lines) + "\n")
        self.resources = json.dumps({"CPU": cpus, "GPU": len(used)})
        self._patch.setenv("RAY_OVERRIDE_RESOURCES", self.resources)

    def start_the_users(self):
        (self.folder / "default").mkdir()
        subprocess.run([self.folder / CONTROL, "-d"], stdout=subprocess.DEVNULL, check=True)

    @property
    def log(self):
        return (self.folder / "log").read_text().splitlines()

    def daemons(self):
        return [
            pid for pid in map(int, (self.folder / "daemons").read_text().split()) if is_alive(pid)
        ]

    def wait_for_the_end(self):
        self._lab.wait_until(lambda: not self.daemons())

    def close(self):
        for pid in self.daemons():
            with suppress(psutil.Error):
                psutil.Process(pid).kill()
