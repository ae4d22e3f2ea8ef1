import base64
import html
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from analysis import Section, analyze, read_table, write_report
from analysis.report.attachments import render
from benchmarks.invented_search import invent_search

SPEC = {"compare": "arch", "outcomes": ["loss"]}


@pytest.fixture
def svg_only(monkeypatch):
    """The page embeds each figure as SVG. Drawing it again as PNG and PDF takes twice as long."""
    monkeypatch.setattr("analysis.report.attachments.render", lambda f, _: render(f, ["svg"]))


def page(folder, runs, spec=SPEC, title="study", **options):
    path = write_report(analyze(runs, spec), folder, title=title, **options)
    return path.read_text(encoding="utf-8")


def words(source):
    source = re.sub(r"<(script|style)>.*?</\1>|<[^>]*>", " ", source, flags=re.DOTALL)
    return " ".join(html.unescape(source).split())


def images(source):
    return [base64.b64decode(data).decode() for data in re.findall(r'base64,([^"]*)"', source)]


@pytest.mark.usefixtures("svg_only")
def test_the_report_gives_the_answer_the_table_and_the_dropped_runs(tmp_path, four_runs):
    four_runs.loc[4] = ["OC", 99.0]
    text = words(page(tmp_path, four_runs, {**SPEC, "keep": {"loss": [0, 10]}}))
    assert "4 of 5 runs kept" in text
    assert "loss shows no clear difference between OC and FA. 95% interval -12.6 to 4.6" in text
    assert "loss 6.0 ± 1.4 2.0 ± 1.4 -4.0 [-12.6, 4.6] 0.184 4" in text
    assert "loss is above 10 every outcome 0 1 1" in text
    assert read_table(tmp_path / "excluded.csv").row.tolist() == [5]
    header = (tmp_path / "effects.csv").read_text().splitlines()[0]
    assert header.startswith("outcome,level,n,estimate,se,ci_low,ci_high,p,")


@pytest.mark.usefixtures("svg_only")
def test_the_heading_does_not_count_unfinished_runs_as_dropped(tmp_path, four_runs):
    others = pd.DataFrame({"arch": "OC", "status": ["failed", "pending", "queued", "running"]})
    text = words(page(tmp_path, pd.concat([four_runs.assign(status="finished"), others])))
    assert "4 of 8 runs kept, 1 dropped, 2 not run yet, 1 still running." in text


@pytest.mark.parametrize(
    ("baseline", "sentence"),
    [("FA", "loss is 40.0 lower with OC than FA"), ("OC", "loss is 40.0 higher with FA than OC")],
)
@pytest.mark.usefixtures("svg_only")
def test_a_clear_answer_has_its_direction(tmp_path, four_runs, baseline, sentence):
    runs = four_runs.assign(loss=[41, 43, 1, 3])
    assert sentence in words(page(tmp_path, runs, {**SPEC, "baseline": baseline}))


@pytest.mark.usefixtures("svg_only")
def test_each_of_several_arms_gets_an_answer(tmp_path):
    runs = pd.DataFrame({"arch": [1, 1, 2, 2, 3], "loss": [41, 43, 1, 3, 9]})
    text = words(page(tmp_path, runs))
    assert "loss is 40.0 lower with arch = 2 than arch = 1" in text
    assert "loss cannot be compared for 3: 3 has only 1 run" in text


@pytest.mark.usefixtures("svg_only")
def test_many_answers_are_counted_first(tmp_path, four_runs):
    runs = four_runs.assign(far=[41, 43, 1, 3], near=[1, 3, 2, 4], flat=0)
    text = words(page(tmp_path, runs, {**SPEC, "outcomes": ["loss", "far", "near", "flat"]}))
    assert "1 of 3 comparisons shows a clear difference" in text


@pytest.mark.usefixtures("svg_only")
def test_runs_csv_gives_the_same_effects_again(tmp_path, runs):
    runs.loc[0, "status"] = "failed"
    spec = {"compare": "arch", "outcomes": {"loss": {"controls": ["entropy", "optimizer"]}}}
    page(tmp_path / "a", runs, spec)
    page(tmp_path / "b", read_table(tmp_path / "a/runs.csv"), spec)
    for name in ("effects.csv", "excluded.csv", "runs.csv", "report.html"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


@pytest.mark.parametrize(
    ("change", "spec", "sentence"),
    [
        (lambda r: r.assign(status="pending").drop(columns="loss"), SPEC, "No run has finished"),
        (lambda r: pd.DataFrame(), SPEC, "No run has finished"),
        (lambda r: r[r.arch == "OC"], {**SPEC, "baseline": "FA"}, "one arm only"),
        (lambda r: r, {**SPEC, "keep": {"loss": [-2, -1]}}, "Every finished run was dropped"),
        (lambda r: r, {"outcomes": ["loss"]}, "Nothing is compared"),
        (lambda r: r, {"compare": "arch"}, "No outcome is named"),
        (lambda r: r.assign(loss=None), SPEC, "loss cannot be compared: no run is left"),
        (lambda r: r.assign(loss=1), SPEC, "the outcome is the same in every run"),
        (lambda r: r.assign(arch=r.entropy), SPEC, "for 33 more: see effects.csv"),
    ],
)
def test_a_report_with_nothing_to_compare_says_so(tmp_path, runs, change, spec, sentence):
    text = words(page(tmp_path, change(runs), spec))
    assert sentence in text
    assert not re.search(r"\bnan\b", text, re.IGNORECASE)
    assert read_table(tmp_path / "effects.csv").p.isna().all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("scale", "cell"), [(1e-300, "6.0e-300"), (1e300, "6.0e+300")])
def test_extreme_scales_are_shown_and_drawn(tmp_path, four_runs, scale, cell):
    source = page(tmp_path, four_runs.assign(loss=four_runs.loss * scale))
    assert cell in words(source)
    assert f"× {scale:.0e}" in images(source)[-1]


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text(tmp_path):
    odd = "<script>&"
    runs = pd.DataFrame({"arch": [odd, odd, "$\\x$ 語", "$\\x$ 語"], f"{odd}y": [5, 7, 1, 3]})
    source = page(
        tmp_path,
        runs,
        {"compare": "arch", "outcomes": [f"{odd}y"]},
        title=f"{odd}title",
        notes=[f"{odd}note `{odd}code`"],
        sections=[Section(f"{odd}head", f"{odd}text", pd.DataFrame({f"{odd}a": [f"{odd}b"]}))],
        sweep_file=f"{odd}file",
        provenance={f"{odd}label": f"{odd}fact"},
    )
    assert odd not in source
    for place in ("y", "title", "note", "code", "head", "text", "a", "b", "file", "label", "fact"):
        assert odd + place in words(source)
    assert "$\\x$ 語" in images(source)[0]


def test_a_section_shows_its_table_and_figure_and_nothing_is_fetched(tmp_path, four_runs):
    figure = Figure()
    figure.suptitle("my curve")
    section = Section("Means", table=four_runs.groupby("arch").mean() / 3, figure=figure)
    source = page(tmp_path, four_runs, sections=[section])
    assert "Means arch loss FA 2 OC 0.6667" in words(source)
    assert "my curve" in images(source)[-1]
    assert set(re.findall(r'(?:src|href)="(#|\w*)', source)) == {"data", "#"}


@pytest.mark.usefixtures("svg_only")
def test_a_label_names_an_outcome_in_its_sentence_tables_and_figures(tmp_path, four_runs):
    source = page(tmp_path, four_runs, {**SPEC, "outcomes": {"loss": {"label": "Test error"}}})
    assert "Test error shows no clear difference between OC and FA. loss: 95%" in words(source)
    assert "Test error 6.0 ± 1.4 2.0 ± 1.4" in words(source)
    assert [">Test error<" in image for image in images(source)] == [True] * 3


def test_a_figure_that_cannot_be_drawn_does_not_cost_the_report(tmp_path, four_runs):
    figure = Figure()
    figure.suptitle(r"$\nonsense$")
    text = words(page(tmp_path, four_runs, sections=[Section("Mine", figure=figure)]))
    assert "Mine The figure cannot be drawn" in text


def test_a_section_refuses_a_series_and_names_the_fix(four_runs):
    with pytest.raises(TypeError, match=r"table cannot be a Series.*to_frame"):
        Section("Means", table=four_runs.loss)


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.glob("*/*")}


def test_tables_and_figures_go_beside_the_page_under_names_of_their_own(tmp_path, four_runs):
    titles = ["../Café, 50%", "Results", "語"]
    page(tmp_path, four_runs, sections=[Section(title, table=four_runs) for title in titles])
    tables = ["main", "results", "other-tests", "cafe-50", "results-2", "untitled"]
    assert files(tmp_path) == {
        "tables/selection.csv",
        "tables/specifications.csv",
        *(f"tables/{name}.{kind}" for name in tables for kind in ("tex", "md")),
        *(f"figures/{name}.{kind}" for name in ("effects", "runs-loss") for kind in ("pdf", "png")),
    }
    assert (tmp_path / "figures/effects.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "figures/effects.png").read_bytes().startswith(b"\x89PNG")


def test_an_earlier_reports_files_go_but_the_users_stay(tmp_path, four_runs):
    page(tmp_path, four_runs)
    (tmp_path / "tables/mine.tex").write_text("added")
    (tmp_path / "tables/results.md").write_text("edited")
    page(tmp_path, four_runs, {"compare": "arch"})
    assert files(tmp_path) == {"tables/mine.tex", "tables/results.md", "tables/selection.csv"}
    assert not (tmp_path / "figures").exists()


@pytest.mark.usefixtures("svg_only")
def test_the_report_leads_with_the_paired_test_and_says_so(tmp_path, paired_runs):
    spec = {**SPEC, "outcomes": {"loss": {"goal": "minimize"}}}
    text = words(page(tmp_path, paired_runs, spec))
    assert read_table(tmp_path / "effects.csv").p[0] > 0.3
    assert "FA and OC ran with the same seeds, so the tests are paired (30 pairs)" in text
    assert re.search(r"loss is \S+ lower with OC than FA\. 95% interval .{12,20}, p < 0.001", text)
    wins = (paired_runs.loss[1::2].to_numpy() < paired_runs.loss[::2].to_numpy()).sum()
    assert f"OC beats FA in {wins} of 30 pairs: {wins / 30:.0%} (95% interval" in text
    assert "No single pair changes this." in text


def test_a_fragile_answer_comes_with_its_doubts(tmp_path, paired_runs):
    """OC is better only at one size, and worse in the runs that the filter drops."""
    runs = paired_runs.assign(size=paired_runs.draw % 2, length=paired_runs.draw // 24)
    runs["loss"] += (runs.arch == "OC") * (40 * runs.length - 4 * runs["size"])
    spec = {**SPEC, "keep": {"length": ["-inf", 0.5]}, "by": "size"}
    design = {"grid": ["arch"], "parameters": ["size"], "extended_from": 20}
    source = write_report(analyze(runs, spec, design), tmp_path, title="t").read_text("utf-8")
    assert re.findall("<mark>(.*?)</mark>", html.unescape(source)) == [
        "The direction is the same in 1 of 2 variants of the analysis, and clear in 1.",
        "The effect depends on size (p < 0.001).",
    ]
    assert "The effect depends on size for loss (p < 0.001)." in words(source)
    assert "The sweep was extended" in words(source)
    assert "The sweep was extended" in (tmp_path / "tables/results.tex").read_text("utf-8")
    assert read_table(tmp_path / "tables/by.csv").estimate.round().tolist() == [-1, -5]


@pytest.mark.usefixtures("svg_only")
def test_no_sign_is_said_to_hold_for_noise_and_a_raw_chance_is_called_so(tmp_path, runs):
    outcomes = {"entropy": {"controls": "optimizer"}, "loss": {"controls": "entropy"}}
    text = words(page(tmp_path, runs, {**SPEC, "outcomes": outcomes}))
    noise, real = text.split("Findings")[1].split("Results")[0].split("lower with OC")
    assert "A clear difference shows in none of 2 variants of the analysis." in noise
    assert "The direction is the same" not in noise
    assert "The direction is the same in 2 of 2" in real
    assert "Before controls, the chance is" in real


@pytest.mark.usefixtures("svg_only")
def test_a_sweep_that_compares_nothing_gets_its_best_runs_and_what_matters(tmp_path, runs):
    runs["loss"] = runs.entropy
    design = {"parameters": ["optimizer", "entropy"]}
    source = write_report(analyze(runs, {}, design), tmp_path, title="t").read_text("utf-8")
    assert "what matters most is entropy" in words(source)
    assert f"loss entropy optimizer {runs.trial[runs.loss.argmin()]}" in words(source)
    assert ">sgd<" in images(source)[0]


@pytest.mark.usefixtures("svg_only")
def test_a_confirmed_sweep_gives_the_table_and_the_method_for_a_paper(tmp_path):
    runs, design = invent_search(12, seeds=4)
    runs["dataset"] = runs.dataset.replace("wine", "<b>50%_$x")
    spec = {"compare": "optimizer", "by": "dataset", "resamples": 0}
    spec["outcomes"] = {"test_acc": {"goal": "maximize"}}
    curves = pd.DataFrame({"trial": runs.trial, "name": "loss", "step": 1, "value": runs.val_acc})
    result = analyze(runs, spec, design)
    source = write_report(result, tmp_path, title="t", curves=curves).read_text("utf-8")
    iris = runs.query("stage == 'confirm' and dataset == 'iris'").groupby("optimizer")
    means = [rf"{x.mean():.4f} $\pm$ {x.std():.4f}" for _, x in iris.test_acc]
    latex = (tmp_path / "tables/effects-by-dataset.tex").read_text("utf-8")
    assert f"iris & {' & '.join(means)} & " in latex
    assert r"\textless{}b\textgreater{}50\%\_\$x & " in latex
    assert "<b>50" not in source
    assert sum("dataset = iris" in image for image in images(source)) == 4
    for sentence in (
        "For each optimizer and dataset, we ran 12 trials by random search to maximize val_acc.",
        "lr from 0.0001 to 0.01 on a log scale for optimizer = sgd; dropout from 0 to 0.5.",
        "each best setting on 4 fresh seeds, the same for every optimizer",
        "lr = {lr:.4g}, dropout = {dropout:.4g} for sgd".format(**iris.first().loc["sgd"]),
        "Is sgd better than adam once each is tuned?",
    ):
        assert sentence in words(source)
    assert "Dropped runs" not in source
    assert len(read_table(tmp_path / "runs.csv")) == 96
    assert len(read_table(tmp_path / "tables/tuning.csv")) == 72
    assert list(read_table(tmp_path / "tables/ranges.csv"))[:3] == ["level", "parameter", "edge"]


@pytest.mark.usefixtures("svg_only")
def test_ten_thousand_runs_with_many_columns_and_long_text_stay_under_10_mb(tmp_path):
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(rng.random((10_000, 45))).add_prefix("x")
    runs["name"] = [rng.bytes(500).hex() for _ in range(10_000)]
    source = page(tmp_path, runs, {"outcomes": ["x0"]})
    assert len(source.encode()) < 5e6  # and figures may take as much again
    assert re.search(r"This holds \d+ of 45 columns", source)


def test_a_figure_that_the_page_has_no_room_for_is_still_beside_it(
    tmp_path, four_runs, monkeypatch
):
    monkeypatch.setattr("analysis.report.attachments._MOST_EMBEDDED", 100)
    assert "“Runs: loss” is only in figures/" in page(tmp_path, four_runs)
    assert "figures/runs-loss.png" in files(tmp_path)
