"""What the figures share: panels, and a name and a colour for each kind of error."""

import textwrap
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.plots.style import COLOURS, FONT_SIZE, INK, RULE
from blm.labels import RULES, Meaning, meanings

GREY = "#566271"

_ERROR = "error_"
# Paul Tol's, which go with the report's own. No rule has the colour of a released label.
_RULE_COLOURS = ("#882255", "#999933", "#332288", "#44AA99")


class Errors(NamedTuple):
    name: str
    colour: str
    rates: "pd.Series[float]"


def panels(rows: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """Axes of `width` × `height` inches each, row by row."""
    figure = Figure(figsize=(columns * width + 0.7, rows * height + 0.7), layout="constrained")
    for place in range(rows * columns):
        axes = figure.add_subplot(rows, columns, place + 1)
        axes.tick_params(labelsize=FONT_SIZE - 1, labelcolor=INK, color=RULE)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["bottom", "left"]].set_color(RULE)
        for axis in (axes.xaxis, axes.yaxis):
            axis.label.set(fontsize=FONT_SIZE, color=INK)
    return figure, list(figure.axes)


def entitle(axes: Axes, title: str, width: int) -> None:
    axes.set_title(literal(textwrap.fill(title, width)), fontsize=FONT_SIZE, color=INK)


def literal(text: str) -> str:
    """Users name their labels and files, and matplotlib would read `$...$` as a formula."""
    return text.replace("$", r"\$")


def add_legend(figure: Figure, drawn: Iterable[Axes], columns: int) -> None:
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in drawn)
    keys = {label: handle for each in pairs for handle, label in each}
    style = {"frameon": False, "fontsize": FONT_SIZE - 1, "columnspacing": 1.2}
    figure.legend(keys.values(), keys, loc="outside upper center", ncols=columns, **style)


def error_types(rates: pd.DataFrame) -> list[Errors]:
    """One for each label. Balanced answers have a label for each set of rules, so go by rule."""
    labels = _meanings(rates)
    if labels and all("+".join(meaning.rules) == label for label, meaning in labels.items()):
        broken = by_rule(rates)
        return [
            Errors(f"Breaks {rule}", colour, broken[rule])
            for rule, colour in zip(RULES, _RULE_COLOURS, strict=True)
            if rule in broken
        ]
    colours = (*COLOURS, *_RULE_COLOURS)
    return [
        Errors(_name(labels[label]), colours[at % len(colours)], rates[_ERROR + label])
        for at, label in enumerate(sorted(labels, key=lambda label: (labels[label].rules, label)))
    ]


def by_rule(rates: pd.DataFrame) -> dict[str, "pd.Series[float]"]:
    """For each rule that some answer breaks, the rate of choosing such an answer."""
    labels = _meanings(rates)
    breaking = {
        rule: [_ERROR + label for label, meaning in labels.items() if rule in meaning.rules]
        for rule in RULES
    }
    return {rule: rates[columns].sum(axis=1) for rule, columns in breaking.items() if columns}


def _meanings(rates: pd.DataFrame) -> dict[str, Meaning]:
    return meanings([n.removeprefix(_ERROR) for n in rates.columns if n.startswith(_ERROR)])


def _name(meaning: Meaning) -> str:
    rules = f" ({', '.join(meaning.rules)})" if meaning.rules else ""
    # A legend leaves out a name that starts with an underscore.
    return literal(meaning.name.lstrip("_")) + rules
