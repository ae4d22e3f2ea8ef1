"""The page as a reader meets it, in Chromium."""

from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from analysis import Section, analyze, write_report
from analysis.report.attachments import render
from analysis.wording import Minor

ODD = "</script><b>$x$"
OUTCOMES = ["loss", *(f"validation/metric_{number}" for number in range(14))]
ROWS = "#explorer tbody tr"
PAPER = 688  # A4 within its margins, in pixels


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Run n has the loss n. The last one failed, and the first has no `decay`."""
    runs = pd.DataFrame(np.random.default_rng(0).normal(size=(41, 15)), columns=OUTCOMES).assign(
        name=[f"run-{number}" for number in range(41)],
        status=["finished"] * 40 + ["failed"],
        arch=np.resize(["FA", "<i>&amp;"], 41),
        loss=[*range(40), None],
        decay=[None, *np.geomspace(1e-5, 0.1, 40)],
        epochs=9,
        **{ODD: np.resize([f"{ODD}\x07", "b", "c"], 41)},
    )
    outcomes = dict.fromkeys(["epochs", *OUTCOMES]) | {"loss": {"label": "Test loss"}}
    spec = {"compare": "arch", "outcomes": outcomes, "resamples": 0}
    notes = [Minor("A trifle."), *(f"Note {n}. " + "It matters. " * 12 for n in range(8))]
    sections = [
        Section("Own", html="<p id='own'></p><script>own.append('ran')</script>"),
        Section("Wide", table=runs.head(2)[OUTCOMES]),
    ]
    result = analyze(runs, spec, {"parameters": ["decay", ODD]})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("analysis.report.attachments.render", lambda f, _: render(f, ["svg"]))
        patch.setattr("analysis.report.parts.parameters.MOST_FOLDS", 1)
        patch.setattr("analysis.report.parts.runs._MOST_OUTCOMES", 1)
        folder = tmp_path_factory.mktemp("report")
        return write_report(result, folder, title="t", notes=notes, sections=sections).as_uri()


@pytest.fixture
def opened(page, report):
    """On a laptop. Whatever the test does, the page must log no error and fetch nothing."""
    events = []
    page.on("console", lambda message: message.type == "error" and events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))
    page.on("request", lambda request: events.append(request.url))
    page.set_viewport_size({"width": 1366, "height": 768})
    page.goto(report)
    page.wait_for_selector(".axes input", state="attached")
    yield page
    assert events == [report]


def names(page):
    return page.locator(f"{ROWS} td:first-child").all_inner_texts()


def test_the_first_screen_has_the_answer_and_the_contents_open_the_rest(opened):
    for width, height in [(1440, 900), (1366, 768)]:
        opened.set_viewport_size({"width": width, "height": height})
        for part in (".question", ".answer", ".scope", "figure img", "aside"):
            expect(opened.locator(part)).to_be_in_viewport(ratio=0.99)
    assert opened.inner_text(".question") == "Does FA differ from <i>&amp; on average?"
    for words, fold in [("A trifle", "minor note"), ("Note 7", "more warnings")]:
        expect(opened.get_by_text(words)).to_be_hidden()
        opened.get_by_text(fold).click()
        expect(opened.get_by_text(words)).to_be_visible()
    expect(opened.locator("#own")).to_be_hidden()
    opened.click("nav >> text=Own")
    expect(opened.locator("#own")).to_be_in_viewport()
    assert opened.inner_text("#own") == "ran"
    expect(opened.locator("nav >> text=Method")).to_be_in_viewport()
    assert opened.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


@pytest.mark.slow
def test_a_phone_shows_the_whole_forest_plot_and_breaks_no_word(opened):
    opened.set_viewport_size({"width": 390, "height": 800})
    opened.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert opened.evaluate("document.documentElement.scrollWidth") == 390
    opened.wait_for_function("document.images[0].naturalWidth < 390")
    box = opened.locator("figure img").bounding_box()
    assert 0 < box["x"] < box["x"] + box["width"] < 390
    lines = """cells => cells.map(cell => {
      const range = new Range();
      range.selectNodeContents(cell);
      return range.getClientRects().length;
    })"""
    assert set(opened.locator("td:text-is('validation/metric_13')").evaluate_all(lines)) == {1}


def test_buttons_copy_a_table_as_its_file_has_it_and_the_method(opened, report):
    opened.evaluate("addEventListener('copy', e => copied = e.clipboardData.getData('text/plain'))")

    def copied(part, button):
        opened.click(f"nav a[href='#{part}']")
        opened.locator(f"details:has(#{part})").get_by_text(button).first.click()
        return opened.evaluate("copied")

    main = Path(url2pathname(urlparse(report).path)).with_name("tables") / "main.tex"
    assert copied("main", "Copy LaTeX") == main.read_text("utf-8")
    assert "\t19 ± 12\t" in copied("main", "Copy table")  # the even numbers up to 38
    assert "intervals are 95%." in copied("method", "Copy text")
    assert r"intervals are 95\%." in copied("method", "Copy LaTeX")


def test_the_table_sorts_and_filters_even_without_webgl(page, report):
    page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    page.goto(report)
    page.locator(".plot").scroll_into_view_if_needed()
    expect(page.locator(".plot path.js-line")).to_have_count(40)
    heading = page.get_by_role("button", name="decay")
    heading.click()
    assert names(page)[:2] == ["run-1", "run-2"]  # A run without a value comes last both ways.
    heading.click()
    assert names(page)[:2] == ["run-40", "run-39"]
    page.click("text=Show more runs")
    assert names(page)[-1] == "run-0"
    for text, numbers in [
        ("FAILED", [40]),
        ("loss < 5, arch = fa", [4, 2, 0]),
        ("loss < 5, arch != fa", [3, 1]),
        ("Test loss < 3 AND `arch` == 'FA'", [2, 0]),
        ('loss < 5 and arch != "FA"', [3, 1]),
        ("decay = 0.07897", [39]),  # as a table with four digits has 0.0789652
        ("0.078965", [39]),
        ("zzz", []),
        ("los < 5", []),
    ]:
        page.fill("[type=search]", text)
        assert names(page) == [f"run-{number}" for number in numbers]
    assert page.inner_text("output").startswith("There is no column “los”. The columns are: run,")
    assert page.locator("#explorer th").last.inner_text() == "epochs"
    page.fill("[type=search]", f"{ODD}, loss <= 0")
    assert ODD in page.inner_text(ROWS)
    assert page.inner_text("output") == "1 of 41 runs"


def test_brushing_an_axis_filters_the_table(opened):
    opened.locator(".plot").scroll_into_view_if_needed()
    opened.wait_for_selector(".plot .axis-title")
    assert ODD in opened.locator(".plot .axis-title").all_text_contents()
    ticks = {text.strip() for text in opened.locator(".plot .tick").all_text_contents()}
    assert {"<i>&amp;", "none", "0.001"} <= ticks
    axis = opened.locator(".y-axis", has_text="loss")
    boxes = [axis.locator(".tick").get_by_text(n, exact=True).bounding_box() for n in ("10", "20")]
    ten, twenty = (box["y"] + box["height"] / 2 for box in boxes)
    brush = axis.locator(".axis-brush .background").bounding_box()
    x, unit = brush["x"] + brush["width"] / 2, (twenty - ten) / 10
    opened.mouse.move(x, ten + 2.5 * unit)
    opened.mouse.down()
    opened.mouse.move(x, ten + 6.5 * unit, steps=3)
    opened.mouse.up()
    opened.wait_for_selector("output:text-is('4 of 41 runs')")
    assert names(opened) == ["run-13", "run-14", "run-15", "run-16"]
    opened.set_viewport_size({"width": 1200, "height": 768})
    opened.wait_for_function("document.querySelector('.plot').layout.width < 1000")
    opened.fill("[type=search]", "arch = FA")
    assert names(opened) == ["run-14", "run-16"]
    opened.click("text=Clear the selection")
    opened.wait_for_selector("output:has-text('41 of 41 runs')")
    opened.click("text=Choose the axes")
    opened.get_by_label("loss").uncheck()
    axis.wait_for(state="detached")


def test_print_shows_the_closed_details_and_cuts_nothing_off(opened):
    opened.evaluate(
        "dispatchEvent(new Event('beforeprint')); dispatchEvent(new Event('afterprint'))"
    )
    assert opened.locator(".plot .axis-title").count() == 9
    opened.emulate_media(media="print")
    opened.set_viewport_size({"width": PAPER, "height": 1000})
    for words in ("A trifle", "Note 7", "Tests are two-sided"):
        expect(opened.get_by_text(words)).to_be_visible()
    expect(opened.locator("nav")).to_be_hidden()
    edges = "all => all.map(each => each.getBoundingClientRect().right)"
    assert max(opened.locator("td, th, img, p, .plot canvas").evaluate_all(edges)) <= PAPER
