"""What the labels of wrong answers mean."""

from collections.abc import Collection
from typing import NamedTuple

RULES = ("R1", "R2", "R3", "R4")


class Meaning(NamedTuple):
    name: str
    rules: tuple[str, ...]
    """Those that the answer breaks. None are listed where that is unknown."""


_TYPE_I = {
    "coordination": Meaning("Coord", ("R2",)),
    "mis_num": Meaning("WNA", ("R2",)),
    "agreement_error": Meaning("AE", ("R1",)),
    "N1_alter": Meaning("Alter N1", ("R1",)),
    "N2_alter": Meaning("Alter N2", ("R3",)),
}


def meanings(labels: Collection[str]) -> dict[str, Meaning]:
    """The paper's names and rules for a set of type I labels, and the rules of balanced ones.

    A label is known only in the company of its own set. Later releases, which have more labels,
    use `N1_alter` for the first attractor, where type I uses it for the subject. And any data may
    have rules called R1 and R2, but balanced answers also have labels such as `R1+R3`.
    """
    if "agreement_error" in labels and set(labels) <= set(_TYPE_I):
        return {label: _TYPE_I[label] for label in labels}
    broken = {label: tuple(label.split("+")) for label in labels}
    are_rules = any("+" in label for label in labels) and set().union(*broken.values()) <= {*RULES}
    return {label: Meaning(label, rules if are_rules else ()) for label, rules in broken.items()}
