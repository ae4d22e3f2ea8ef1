"""The time and size of the game's report, for the paper's 136 runs and for ten times as many.

    python -m benchmarks.report

Every run is kept, with the paper's eleven outcomes, four curves and a full file of messages.
The time covers the analysis, the game's sections and every file. Imports are timed apart.
"""

import tempfile
import time
from importlib.resources import files
from pathlib import Path

import yaml

from agents import study, sweeps

RUNS = 136
TARGET = "20 s and 10 MB, and ten times that for ten times the runs"


def main() -> None:
    start = time.process_time()
    from analysis import analyze, write_report
    from benchmarks.invented_runs import invent_curves, invent_messages, invent_runs

    print(f"Target: {TARGET}.\nImports: {time.process_time() - start:.1f} CPU-seconds")
    sweep_file = (files(sweeps) / "oc-vs-fa.yaml").read_text(encoding="utf-8")
    for count in (RUNS, 10 * RUNS):
        with tempfile.TemporaryDirectory() as name:
            runs = invent_runs(count)
            curves = invent_curves(runs)
            invent_messages(Path(name))
            start = time.process_time()
            result = analyze(runs, yaml.safe_load(sweep_file)["analysis"])
            sections = study.report(result.kept, lambda _: Path(name))
            page = write_report(
                result, Path(name, "report"), title="Benchmark", sections=sections, curves=curves
            )
            seconds = time.process_time() - start
            folder = sum(path.stat().st_size for path in page.parent.rglob("*") if path.is_file())
            print(
                f"{count:,} runs, {len(curves):,} curve points: {seconds:.1f} CPU-seconds, "
                f"page {page.stat().st_size / 1e6:.1f} MB, folder {folder / 1e6:.1f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
