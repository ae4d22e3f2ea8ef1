"""The time and memory of the game's whole analysis, for the paper's 136 runs and for 10,000.

    python -m benchmarks.report

The runs are invented and paired, with the paper's nine parameters, filter and eleven outcomes, and
`by: length_cost`. 136 of them have four curves, and all have a full file of messages. Each size
runs in a fresh process, whose time covers imports, every table, the game's sections, all files
and the processes that it forks. The memory is its own.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.resources import files
from pathlib import Path

from agents import study, sweeps
from analysis.io.yaml12 import Document

TARGETS = {136: "15 s", 10_000: "60 s and 1 GB"}


def measure(count: int, folder: Path) -> str:
    from rich.console import Console

    from analysis import analyze, summary, write_report
    from analysis.report import collecting_rarely
    from benchmarks.invented_runs import invent_curves, invent_messages, invent_sweep

    imports = time.process_time()
    runs, design = invent_sweep(count // 2)
    curves = invent_curves(runs.head(136))
    invent_messages(folder)
    sweep_file = (files(sweeps) / "oc-vs-fa.yaml").read_text(encoding="utf-8")
    start = time.process_time()
    spec = Document(sweep_file, "oc-vs-fa").value["analysis"] | {"by": "length_cost"}
    result = analyze(runs, spec, design)
    Console(quiet=True).print(summary(result))
    with collecting_rarely():  # as `sweep` calls it
        sections = study.report(result.kept, lambda _: folder)
    page = write_report(result, folder / "out", title="Benchmark", sections=sections, curves=curves)
    forks = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = time.process_time() - start + imports + forks.ru_utime + forks.ru_stime
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / 1e6 if sys.platform == "darwin" else peak / 1e3
    return (
        f"{seconds:.1f} CPU-seconds ({imports:.1f} of imports), {megabytes:.0f} MB of memory, "
        f"page {page.stat().st_size / 1e6:.1f} MB"
    )


def main() -> None:
    fresh = multiprocessing.get_context("spawn")
    for count, target in TARGETS.items():
        with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1, fresh) as process:
            found = process.submit(measure, count, Path(name)).result()
            print(f"{count:,} runs: {found}. Target: {target}.", flush=True)


if __name__ == "__main__":
    main()
