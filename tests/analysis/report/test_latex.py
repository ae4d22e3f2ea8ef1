"""Every table that a report writes, through a real LaTeX."""

import shutil
import subprocess
from importlib.resources import files

import pytest
import yaml

from agents import sweeps
from agents.report import game_sections
from analysis import analyze, write_report
from analysis.report.attachments import Attachments, Image
from benchmarks.invented_runs import invent_runs
from benchmarks.invented_search import invent_search
from tests.conftest import lacking

ODD = r"[<b>50%_$x&#{\input}~^|λ"


@pytest.mark.slow
def test_every_table_of_a_tuned_report_and_of_the_games_compiles(tmp_path, monkeypatch):
    if not shutil.which("pdflatex"):
        lacking("pdflatex with booktabs, as in Debian's texlive-latex-recommended")
    monkeypatch.setattr(Attachments, "figure", lambda _, title, *__: Image("", title, 1))
    runs, design = invent_search(8, seeds=4)
    runs = runs.replace({"wine": ODD, "sgd": ODD})
    runs.loc[runs.index[-1], "test_acc"] = None
    outcomes = {"test_acc": {"goal": "maximize", "label": ODD}}
    tuned = analyze(runs, {"compare": "optimizer", "by": "dataset", "outcomes": outcomes}, design)
    write_report(tuned, tmp_path / "tuned", title="t", notes=[f"{ODD}\n{ODD}"])
    spec = yaml.safe_load((files(sweeps) / "oc-vs-fa.yaml").read_text())["analysis"]
    game = analyze(invent_runs(40), spec | {"resamples": 0})
    sections = game_sections(game.kept, lambda _: tmp_path / "absent")
    write_report(game, tmp_path / "game", title="t", sections=sections)

    tables = [path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/tables/*.tex")]
    assert {"tuned/tables/main.tex", "tuned/tables/aggregate.tex", "game/tables/main.tex"} < {
        *tables
    }
    body = "".join(rf"\input{{{name}}}\clearpage" for name in tables)
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + body + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    log = (tmp_path / "paper.log").read_text("latin-1")
    assert done.returncode == 0, log[-2000:]
    assert f"({len(tables)} pages" in log
    assert "Missing character" not in log
