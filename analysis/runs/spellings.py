"""Values that differ only in how they were typed, such as `OC`, `oc` and `OC `."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from analysis.arrays import Labels
from analysis.runs.values import spelling
from analysis.text.numerals import parse_number


def one_spelling(column: str, labels: Labels, is_literal: bool) -> tuple[Labels, list[str]]:
    """Each label in its commonest spelling, and a note on whatever was merged or left apart."""
    counts = Counter(labels[labels != ""])
    groups = defaultdict(list)
    for name in sorted(counts, key=lambda name: (name != name.strip(), -counts[name], name)):
        groups[spelling(name)].append(name)
    # With nothing else in the column, m and M are more likely two settings than one.
    if is_literal or len(groups) == 1:
        return labels, list(_left_apart(column, list(counts)))
    notes = [
        f'{_quoted(names)} count as one value of {column}, "{names[0]}". If they differ, give '
        "them names that differ in more than case and spaces."
        for names in groups.values()
        if len(names) > 1
    ]
    notes += _left_apart(column, [names[0] for names in groups.values()])
    usual = {name: names[0] for names in groups.values() for name in names}
    return np.array([usual.get(name, "") for name in labels], dtype=object), notes


def _left_apart(column: str, names: list[str]) -> Iterator[str]:
    groups = defaultdict(list)
    for name in sorted(names):
        number = parse_number(name.strip())
        groups[spelling(name).strip(".,;'\"") if number is None else number].append(name)
    for group in groups.values():
        if len(group) > 1:
            yield (
                f"{_quoted(group)} count as separate arms of {column}. If they are one arm, "
                "spell them alike."
            )


def _quoted(names: list[str]) -> str:
    return " and ".join(f'"{name}"' for name in names)
