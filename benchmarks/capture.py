"""What capturing adds to the start of a trial's Python, and to each value that it logs."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sweep.capture.collector import Capture
from sweep.startup.sitecustomize import STARTUP
from sweep.startup.sweep_capture import FACTS, FOLDER, RECORDS

VALUES, ROUNDS = 20_000, 7
# The writer keeps nothing, so that its own thread does not blur the difference.
SCRIPT = f"""
import time, tensorboardX
writer = tensorboardX.SummaryWriter("unused", write_to_disk=False)
began = time.perf_counter()
for step in range({VALUES}):
    writer.add_scalar("loss", 0.5, step)
print(time.perf_counter() - began)
"""


def timed(variables: dict[str, str]) -> tuple[float, float]:
    """The seconds of all but logging, and of logging one value."""
    began = time.perf_counter()
    logging = float(
        subprocess.check_output([sys.executable, "-c", SCRIPT], env=os.environ | variables)
    )
    return time.perf_counter() - began - logging, logging / VALUES


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, FACTS).write_text(json.dumps({"names": []}))
        Path(folder, RECORDS).touch()
        capturing = {"PYTHONPATH": STARTUP, FOLDER: folder}
        rounds = [(*timed({}), *timed(capturing)) for _ in range(ROUNDS)]
        began = time.perf_counter()
        (worker := Capture(Path(folder), {})).read(b"")
        points = len(worker.batch(is_last=True)[0].points)
        reading = (time.perf_counter() - began) / points
    start, value, our_start, our_value = map(statistics.median, zip(*rounds, strict=True))
    print(f"start    {start:6.2f} s alone, {our_start - start:+.3f} s (target: under 0.3)")
    print(
        f"a value  {value * 1e6:6.1f} µs alone, {(our_value - value) * 1e6:+.1f} (target: under 50)"
    )
    print(f"and {reading * 1e6:.1f} µs in the worker, for each of {points:,}")


if __name__ == "__main__":
    main()
