"""A trial's files of rates, with a name and a colour for each kind of error in them."""

import json
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from blm.labels import RULES, Meaning, meanings
from blm.report.drawing import literal

_ERROR = "error_"
# Two of Paul Tol's schemes, which colour-blind readers can tell apart.
_LABEL_COLOURS = ("#0077BB", "#EE7733", "#009988", "#EE3377", "#33BBEE", "#CC3311")
_RULE_COLOURS = ("#882255", "#999933", "#332288", "#44AA99")


class Errors(NamedTuple):
    name: str
    colour: str
    rates: "pd.Series[float]"


def read_rates(path: Path) -> pd.DataFrame | None:
    """A trial's file of rates. An exported table has none."""
    try:
        rates = pd.DataFrame(json.loads(path.read_bytes()), dtype=float)
    except (OSError, TypeError, ValueError):
        return None
    return rates.set_axis(range(1, len(rates) + 1)) if "accuracy" in rates else None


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
    colours = (*_LABEL_COLOURS, *_RULE_COLOURS)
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
