import subprocess
import sys
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import yaml

from agents import study, sweeps
from agents.message_file import MESSAGES, Utterance, write_utterances
from agents.report.paper import TABLES
from analysis import analyze, write_report
from benchmarks.invented_runs import invent_runs


@pytest.fixture(scope="module")
def runs():
    return invent_runs(40)


@pytest.fixture
def sections(tmp_path):
    """The game's sections by the start of their titles."""

    def build(runs):
        found = study.report(runs, lambda trial: tmp_path / trial)
        return {section.title.partition(".")[0]: section for section in found}

    return build


def keep_messages(folder, phrase, other_phrase, sentence):
    folder.mkdir()
    said = {"AGENT": phrase, "MISC": other_phrase, "AGENT MISC": sentence}
    event = "e1", "</script><b>give", "AGENT MISC", "3 8"
    write_utterances(folder / MESSAGES, [Utterance(*event, *row, "0") for row in said.items()])


def test_the_papers_values_stand_beside_ours_and_are_marked_where_they_differ(sections):
    runs = pd.DataFrame({"arch": ["FA", "FA", "OC", "OC"], "loss_ood_2": [5, 7, 1, 3]})
    section = sections(runs.assign(entropy_2=[1, 2, 2, 1]))["Table 1"]
    assert section.table.loc["Out of distribution, 2 hidden"].to_dict() == {
        ("This sweep", "FA"): "6.0 ± 1.4",
        ("This sweep", "OC"): "2.0 ± 1.4",
        ("This sweep", "runs"): "2 + 2",
        ("The paper", "FA"): "24 ± 3.9 §",
        ("The paper", "OC"): "21 ± 4.6** §",
    }
    assert section.table.loc["In distribution, 2 hidden", ("The paper", "FA")] == "16 ± 3.6"
    assert "§ Not the same quantity" in section.caption
    assert "These runs lack `loss_iid_1`" in section.text


@pytest.mark.parametrize(("t", "stars"), [(1, 0), (2.5, 1), (3.5, 2), (5, 3)])
def test_stars_test_the_upper_half_with_the_papers_controls(sections, runs, t, stars):
    upper = runs[runs.concatenability_listener > runs.concatenability_listener.median()]
    formula = "transitivity_listener ~ arch + entropy_1 + entropy_2"
    fit = smf.ols(formula, upper).fit(cov_type="HC3")
    # With 16 degrees of freedom, p is 0.05, 0.01 and 0.001 at t = 2.12, 2.92 and 4.01.
    shift = t * fit.bse["arch[T.OC]"] - fit.params["arch[T.OC]"]
    shifted = runs.transitivity_listener + shift * (runs.arch == "OC")
    table = sections(runs.assign(transitivity_listener=shifted))["Table 3"].table
    assert table.iloc[0]["This sweep", "OC"].count("*") == stars


def test_word_orders_are_counted_by_agent_and_architecture(sections):
    forward, backward = "AGENT PATIENT MISC", "MISC PATIENT AGENT"
    found = sections(
        pd.DataFrame(
            {
                "arch": ["FA", "OC", "OC", "OC", "OC", "OC"],
                "order_speaker": [forward, None, forward, forward, forward, "cyclic"],
                "order_listener": [forward, None, backward, forward, forward, forward],
                "order_transitive_speaker": [1, None, 1, 1, 1, 0],
                "order_transitive_listener": [1, None, 1, 1, 1, 1],
                "order_agreement": [1, None, 0, 1, 1, 0],
                "concatenability_speaker": [1, 2, 4, 3, 5, 6],
                "concatenability_listener": [1, 2, 3, 4, 5, 6],
            }
        )
    )
    counts = found["Preferred word order"].table
    assert counts.loc[[forward, backward, "cyclic", "undecided"]].to_numpy().tolist() == [
        [1, 3, 1, 3],
        [0, 0, 0, 1],
        [0, 1, 0, 0],
        [0, 1, 0, 1],
    ]
    assert found["Consistency of word order"].table["This sweep"].tolist() == [
        6,
        2,
        "1 of 2 decided",
        "9 of 10",
    ]


def test_figure_3_plots_role_error_against_transitivity_coloured_by_loss(sections, runs):
    fa, oc = sections(runs)["Figure 3"].figure.axes[0].collections
    expected = runs[runs.arch == "OC"]
    assert np.array_equal(
        oc.get_offsets(), expected[["transitivity_listener", "role_prediction_error"]]
    )
    assert np.array_equal(oc.get_array(), expected.loss_iid)
    assert fa.get_clim() == oc.get_clim() == (runs.loss_iid.min(), runs.loss_iid.max())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("change", "sentence"),
    [
        (lambda runs: runs[:0], "No run is kept"),
        (lambda runs: runs[runs.arch == "OC"][:1], "one architecture only"),
        (lambda runs: runs[["arch"]], "<code>sweep backfill</code> computes measures"),
        (lambda runs: runs.assign(transitivity_listener=None), "No kept run has a value for"),
    ],
)
def test_what_is_missing_is_said(tmp_path, sections, runs, change, sentence):
    found = list(sections(change(runs)).values())
    result = analyze(runs[["arch"]], {})  # With no results, only the game's figures are drawn.
    page = write_report(result, tmp_path, title="game", sections=found).read_text()
    assert sentence in page
    assert ">nan" not in page.lower()


def test_only_so_many_runs_files_are_asked_for(tmp_path):
    asked = []
    study.report(invent_runs(400), lambda trial: asked.append(trial) or tmp_path)
    assert len(set(asked)) == len(asked) == 150


def test_the_browser_colours_a_sentence_by_its_phrases(tmp_path, sections, page):
    runs = pd.DataFrame({"trial": ["a", "b", "lost", "cut"], "arch": "OC"})
    keep_messages(tmp_path / "a", "1 2", "2 3", "3 2 1 9")
    keep_messages(tmp_path / "b", "7", "", "7 7")
    keep_messages(tmp_path / "cut", "7", "", "7 7")
    (tmp_path / "cut" / MESSAGES).write_bytes((tmp_path / "cut" / MESSAGES).read_bytes()[:-15])
    browser = sections(runs)["Table 4"]
    assert "want of readable messages: 2" in browser.caption
    address = write_report(analyze(runs, {}), tmp_path, title="game", sections=[browser]).as_uri()
    events = []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    page.on("request", lambda request: events.append(request.url))
    page.goto(address)
    page.click("nav a[href='#section-1']")

    def sentence():
        chips = page.locator("#browser-rows td:last-child span").all()
        return [(chip.inner_text(), *chip.get_attribute("class").split()[1:]) for chip in chips]

    assert sentence() == [("3", "other"), ("2", "own", "other"), ("1", "own"), ("9",)]
    page.select_option("#browser-entity", "8")
    assert sentence() == [("3", "own"), ("2", "own", "other"), ("1", "other"), ("9",)]
    page.select_option("#browser-run", label="OC b")
    cells = page.locator("#browser-rows td").all_inner_texts()
    assert cells == ["</script><b>give", "MISC", "", "AGENT 3", "7", "7 7"]
    assert events == [address]


def test_the_report_loads_no_torch():
    code = "import sys, agents.study, agents.report; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"torch", "numba", "sklearn"} & set(loaded.stdout.split())


@pytest.mark.parametrize("name", ["demo", "oc-vs-fa", "oc-vs-fa-paired"])
def test_bundled_sweeps_ask_what_the_papers_tables_do(name):
    asked = yaml.safe_load((files(sweeps) / f"{name}.yaml").read_text())["analysis"]["outcomes"]
    papers = [measure for table in TABLES for measure in table.measures if measure.published]
    assert len(papers) == 11
    assert {key: (o["controls"], o.get("above_median")) for key, o in asked.items()} == {
        measure.column: (list(measure.controls), measure.above_median) for measure in papers
    }


def test_a_missing_control_costs_the_stars_but_not_the_means(sections, runs):
    whole = sections(runs)["Table 3"].table["This sweep"]
    section = sections(runs.drop(columns="entropy_2"))["Table 3"]
    assert section.table["This sweep"].equals(whole.replace(r"\*", "", regex=True))
    assert "count in the means but not in the tests" in section.caption


def test_a_third_architecture_has_its_column_and_is_tested_against_fa(sections, runs):
    own = "A.py:Mine"  # which sorts first
    alike = runs[runs.arch == "FA"]
    third = alike.assign(arch=own, topographic_similarity=alike.topographic_similarity + 5)
    found = sections(pd.concat([alike, alike.assign(arch="OC"), third]))
    section = found["Measures beyond the paper"]
    row = section.table.loc["Topographic similarity", "This sweep"]
    assert row.index.tolist() == ["FA", "OC", own, "runs"]
    assert [cell.count("*") for cell in row] == [0, 0, 3, 0]
    assert row["runs"] == "20 + 20 + 20"
    assert f"{own}, OC against FA" in section.caption
    assert found["Preferred word order"].table["Speaker, Pˢ", own].sum() == 20
    for title in ("Figure 3", "Message length"):
        assert own in [text.get_text() for text in found[title].figure.legends[0].get_texts()]
