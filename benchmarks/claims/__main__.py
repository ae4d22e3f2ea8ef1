"""Print the tables of docs/results.md.

python -m benchmarks.claims [FOLDER]
"""

import argparse
from pathlib import Path

import pandas as pd

from analysis import Analysis, analyze, read_table
from analysis.io.yaml12 import Document
from benchmarks.claims import game, matrices

RESULTS = Path(__file__).parents[2] / "results"


def analysed(runs: pd.DataFrame, name: str, folder: Path = RESULTS) -> Analysis:
    """As the sweep of that name asks."""
    path = folder / f"{name}.sweep.yaml"
    sweep_file = Document(path.read_text(encoding="utf-8"), str(path)).value
    return analyze(runs, sweep_file["analysis"], sweep_file["design"])


def tables(folder: Path = RESULTS) -> list[str]:
    small, converged = (
        analysed(read_table(folder / f"{name}.csv"), name, folder)
        for name in ("oc-vs-fa-small", "oc-vs-fa-converged")
    )
    grids = [read_table(folder / f"{name}.csv") for name in ("blm-grid", "blm-grid-balanced")]
    return [
        game.runs_table(small),
        game.arms_table(small),
        game.language_table(small),
        game.arms_table(converged),
        matrices.accuracy_table(*grids),
        matrices.claims_table(*grids),
        matrices.bottleneck_table(read_table(folder / "blm-vib-vs-ff.csv")),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Judge the papers' claims on exported runs.")
    parser.add_argument("folder", nargs="?", type=Path, default=RESULTS)
    print(*tables(parser.parse_args().folder), sep="\n\n")


if __name__ == "__main__":
    main()
