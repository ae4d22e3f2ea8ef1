"""What the labels of wrong answers mean."""

import re

_RELEASED = {
    "coordination": ("Coord", "R2"),
    "mis_num": ("WNA", "R2"),
    "agreement_error": ("AE", "R1"),
    "N1_alter": ("Alter N1", "R1"),
    "N2_alter": ("Alter N2", "R3"),
}
_BALANCED = re.compile(r"R\d+(\+R\d+)*")


def paper_name(label: str) -> str:
    """The paper's name for a released label. Any other label is its own name."""
    return _RELEASED[label][0] if label in _RELEASED else label


def rules_broken(label: str) -> tuple[str, ...]:
    """The rules that an answer with a type I or a balanced label breaks. Otherwise none."""
    if label in _RELEASED:
        return _RELEASED[label][1:]
    return tuple(label.split("+")) if _BALANCED.fullmatch(label) else ()
