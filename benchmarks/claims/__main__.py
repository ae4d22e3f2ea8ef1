"""Print the tables of docs/results.md.

python -m benchmarks.claims [FOLDER]
"""

import argparse
from pathlib import Path

from analysis import analyze, read_table
from analysis.io.yaml12 import Document
from benchmarks.claims import game, matrices

RESULTS = Path(__file__).parents[2] / "results"


def tables(folder: Path = RESULTS) -> list[str]:
    path = folder / "oc-vs-fa-small.sweep.yaml"
    sweep_file = Document(path.read_text(encoding="utf-8"), str(path)).value
    result = analyze(read_table(folder / "oc-vs-fa-small.csv"), sweep_file["analysis"])
    grids = [read_table(folder / f"{name}.csv") for name in ("blm-grid", "blm-grid-balanced")]
    return [
        game.runs_table(result),
        game.arms_table(result),
        game.language_table(result),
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
