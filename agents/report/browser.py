"""The message browser, after the paper's Table 4."""

import math
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from agents.message_file import MESSAGES, read_utterances
from agents.report.columns import results
from agents.report.examples import ENTITIES, PER_ROLE, examples_by_entity
from analysis import Section

# Each run's files may be a download, and its examples add to the page.
MOST_RUNS = 150

_TITLE = "Table 4. Messages about one entity"
_FIGURES = {"loss_iid": "loss", "concatenability_listener": "Cᴸ", "transitivity_listener": "Tᴸ"}


def message_browser(runs: pd.DataFrame, files: Callable[[str], Path]) -> Section | None:
    chosen = _chosen(runs)
    shown = []
    for run in chosen.to_dict("records"):
        try:
            examples = examples_by_entity(read_utterances(files(run["trial"]) / MESSAGES))
        except (OSError, ValueError, LookupError):
            continue
        if examples:
            shown.append({"name": _name(run), "entities": examples})
    if not shown:
        return None  # as for a table, which lacks the runs' files
    caption = (
        f"An entity is named by its rank in the corpus. These are the {ENTITIES} that occur in "
        f"most test sentences, each with up to {PER_ROLE} sentences for each of its roles."
    )
    if len(chosen) < len(runs):
        caption += f" Of {len(runs):,} kept runs, {len(chosen)} are offered, spread evenly over Cᴸ."
    if len(shown) < len(chosen):
        caption += f" Runs left out for want of readable messages: {len(chosen) - len(shown)}."
    return Section(
        _TITLE,
        "A phrase is what the speaker says when one entity is hidden, and a sentence what it says "
        "when two are. Each symbol of a sentence has the colour of the phrase that also holds it.",
        caption=caption,
        html=_template().render(runs=shown),
    )


def _chosen(runs: pd.DataFrame) -> pd.DataFrame:
    """The most concatenable first, since their sentences are the easiest to read."""
    table = results(runs, list(_FIGURES))
    table["trial"] = runs.reset_index(drop=True).get("trial")
    table = table.dropna(subset="trial")
    table = table.sort_values("concatenability_listener", ascending=False, kind="stable")
    count = min(len(table), MOST_RUNS)
    return table.iloc[[place * len(table) // count for place in range(count)]]


def _name(run: Mapping[Hashable, Any]) -> str:
    known = [f"{name} {run[key]:.1f}" for key, name in _FIGURES.items() if math.isfinite(run[key])]
    return " · ".join([f"{run['arch']} {run['trial']}", *known])


def _template() -> jinja2.Template:
    folder = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=folder, autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("browser.html")
