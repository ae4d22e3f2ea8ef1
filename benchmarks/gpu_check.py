"""Try sweeplab on this machine's card, in under 6 minutes and without a download.

    python -m benchmarks.gpu_check [--device cpu]

The tests run beside the sweeps, and the timings after both. A step that the limit cuts short
fails. With `--device cpu`, it only shows that the steps work, and has no limit.
"""

import argparse
import json
import math
import os
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil

from sweep.screen import aligned
from sweep.worker import cards, gpu, mps
from sweep.worker.processes import end_session

ROOT = Path(__file__).parents[1]
LIMIT_SECONDS = 340
GPU_TESTS = ["tests/agents", "tests/blm", "tests/sweep/driver/test_devices.py", "-k"]
GPU_TESTS += ["a_gpu or real_gpu or (graph and cuda)"]
# The larger β has the larger objective, and starts later, so halving prunes it.
GRID = """
study: blm
fixed: {data: generated, max_items: 2, encoder: ./encoder, epochs: 20, save_every: 1}
grid: {beta: [1, 100000], z: [2, 5]}
objective: {metric: kl, goal: minimize}
pruning: {method: halving, curve: train_objective, warmup: 10, after: 1}
"""


class Failed(Exception):
    pass


@dataclass(frozen=True)
class Row:
    step: str
    has_passed: bool
    seconds: float
    found: str


@dataclass(frozen=True)
class Check:
    """Each step returns what it found, or raises `Failed`."""

    device: str
    folder: Path
    deadline: float = math.inf

    def row(self, name: str, step: Callable[[], str]) -> Row:
        print(f"Starting: {name}", file=sys.stderr)
        began, has_passed = time.monotonic(), True
        try:
            found = step()
        except Failed as failure:
            found, has_passed = str(failure), False
        return Row(name, has_passed, time.monotonic() - began, found)

    def tests(self) -> str:
        said = self.python("tests", ["pytest", "-q", *GPU_TESTS], ROOT)
        return said.splitlines()[-1]

    def demo(self) -> str:
        said, runs = self._sweep("demo", "demo")
        if self.device == "cuda" and set(runs.get("kernels", [None])) != {"triton"}:
            raise Failed("not every trial used the Triton kernels: see demo.log")
        return f"{len(runs)} runs. {_sharing_in(said)}"

    def grid(self) -> str:
        """The killed trial must resume, and take no other with it."""
        _save_encoder(self.folder / "encoder")
        (self.folder / "grid.yaml").write_text(GRID)
        killed: list[int] = []
        with ExitStack() as stack:
            service = None
            with suppress(OSError):  # the demo's row says why
                if self.device == "cuda":
                    service = mps.users_own(os.environ) or mps.join(
                        os.environ, self.folder, "0", stack
                    )

            def kill_one() -> None:
                if not killed and (trial := self._saved_trial()):
                    killed.append(trial.pid)
                    if service:
                        service.release([trial])
                    trial.kill()

            said, runs = self._sweep(
                "grid", "grid.yaml", kill_one, service.variables if service else {}
            )
        pruned = (runs["status"] == "pruned").sum()
        resumed = said.count(" will be retried") + said.count(" will resume")
        found = f"{len(runs)} runs, {pruned} pruned, {len(killed)} killed, {resumed} resumed"
        if not (pruned and len(killed) == resumed == 1):
            raise Failed(found)
        return found

    def speed(self, arch: str, *trials: int) -> str:
        """Of one trial against the baseline, or of several `trials` on one card."""
        line = ["benchmarks.packing", "--json", "--seconds=1", f"--device={self.device}"]
        line += [f"--arch={arch}", "--trials", "1", *map(str, trials)]
        line += ["--mps"] * (self.device == "cuda" and bool(trials))
        rates = json.loads(self.python(arch, line, ROOT).splitlines()[-1])
        return "steps/s: " + ", ".join(f"{name} {rate:,.0f}" for name, rate in rates.items())

    def python(
        self,
        name: str,
        module: list[str],
        folder: Path,
        meanwhile: Callable[[], None] = lambda: None,
        variables: Mapping[str, str] = {},
    ) -> str:
        """What `python -m` printed, which stays in the log of that `name`."""
        if time.monotonic() > self.deadline:
            raise Failed("no time was left")
        users = {k: v for k, v in os.environ.items() if k not in ("MLFLOW_TRACKING_URI", "CI")}
        own = {"SWEEP_HOME": str(self.folder / "store"), **variables}
        with (log := self.folder / f"{name}.log").open("w") as output:
            child = subprocess.Popen(
                [sys.executable, "-m", *module],
                cwd=folder,
                env=users | own,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            while child.poll() is None:
                if time.monotonic() > self.deadline:
                    raise Failed(f"out of time: see {log.name}")
                with suppress(psutil.Error):
                    meanwhile()
                time.sleep(0.02)
        finally:
            if child.poll() is None:
                end_session(child.pid)
                child.wait()
        if child.returncode:
            raise Failed(f"exit code {child.returncode}: see {log.name}")
        return log.read_text(errors="replace")

    def _sweep(
        self,
        name: str,
        file: str,
        meanwhile: Callable[[], None] = lambda: None,
        variables: Mapping[str, str] = {},
    ) -> tuple[str, pd.DataFrame]:
        line = ["sweep", "run", file, *["--set=resources.gpu=0"] * (self.device == "cpu")]
        said = self.python(name, line, self.folder, meanwhile, variables)
        self.python("export", ["sweep", "export", name, f"--out={name}.csv"], self.folder)
        runs = pd.read_csv(self.folder / f"{name}.csv")
        if set(runs.query("status == 'finished'")["run.device"]) != {self.device}:
            raise Failed(f"not every trial ran on {self.device}: see {name}.log")
        return said, runs

    def _saved_trial(self) -> psutil.Process | None:
        """One of the grid's that has a checkpoint. Only its own process is in its folder."""
        own = self.folder.resolve() / "store/sweeps/grid"
        saved = [own / "work" / file.parent.name for file in own.glob("trials/*/checkpoint.zip")]
        for process in psutil.process_iter(["cwd"], ad_value="") if saved else ():
            if any(Path(process.info["cwd"] or "").is_relative_to(work) for work in saved):
                return process
        return None


def _sharing_in(said: str) -> str:
    lines = (line for line in said.splitlines() if line.startswith("Running ") or "MPS" in line)
    return " ".join(lines)


def _save_encoder(folder: Path) -> None:
    """An untrained BERT that reads letters."""
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = [start + letter for start in ("", "##") for letter in string.ascii_lowercase]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters]
    BertTokenizer({token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = BertConfig.from_dict({"vocab_size": len(tokens), "num_hidden_layers": 1, **sizes})
    BertModel(config).save_pretrained(folder)


def table(rows: list[Row]) -> str:
    cells = [
        [r.step, "ok" if r.has_passed else "FAILED", f"{r.seconds:.0f}", r.found] for r in rows
    ]
    return aligned([["Step", "Result", "Seconds", "Found"], *cells])


def main() -> None:
    parser = argparse.ArgumentParser(description="Test and time sweeplab on this machine's card.")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    device = parser.parse_args().device
    deadline = time.monotonic() + (LIMIT_SECONDS if device == "cuda" else math.inf)
    if device == "cuda" and not (found := cards.visible()):
        parser.exit(2, "There is no card to check: nvidia-smi lists none that is visible.\n")
    if device == "cuda" and (problem := gpu.obstacle(os.environ)):
        parser.exit(2, f"{problem}\n")
    check = Check(device, Path(tempfile.mkdtemp(prefix="gpu-check-")), deadline)
    with ThreadPoolExecutor(1) as beside:
        tests = beside.submit(check.row, "GPU tests", check.tests)
        rows = [check.row("The demo", check.demo), check.row("β × z grid", check.grid)]
    by_memory = int(found[0].gigabytes / 2) if device == "cuda" else 2
    many = max(2, min(14, os.cpu_count() or 1, by_memory))
    rows = [tests.result(), *rows, check.row("FA 2/200", lambda: check.speed("FA"))]
    rows.append(check.row("OC 2/200, shared", lambda: check.speed("OC", many)))
    print(f"\n{table(rows)}\n\nThe logs are in {check.folder}.")
    sys.exit(not all(row.has_passed for row in rows))


if __name__ == "__main__":
    main()
