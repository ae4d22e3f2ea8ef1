"""The demo's time against that of an earlier commit, in turns and each with a fresh store.

Each side compiles its own kernels in its first round, as after `make setup`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]


def seconds(source: Path, cache: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        own = {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(cache), "SWEEP_HOME": "store"}
        command = [sys.executable, "-P", "-m", "sweep", "run", "demo"]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, env=os.environ | own, check=True, capture_output=True)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="2e6c25a", metavar="COMMIT")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (earlier := Path(scratch, "earlier")).mkdir()
        archive = subprocess.check_output(["git", "archive", options.against], cwd=ROOT)
        subprocess.run(["tar", "-x"], cwd=earlier, input=archive, check=True)
        print(f"round  {options.against}, s  now, s  ratio (target: at most 1)")
        rounds = []
        for number in range(1, options.rounds + 1):
            then, now = (seconds(side, Path(scratch, "cache")) for side in (earlier, ROOT))
            print(f"{number:5} {then:11.1f} {now:7.1f} {now / then:6.2f}", flush=True)
            rounds.append((then, now))
    then, now = map(sum, zip(*rounds, strict=True))
    print(f"  all {then:11.1f} {now:7.1f} {now / then:6.2f}")


if __name__ == "__main__":
    main()
