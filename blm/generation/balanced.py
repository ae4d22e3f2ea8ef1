"""Answer sets that say nothing about which answer is correct.

The matrices of one item and clause are dealt into groups of six with different correct answers,
and each offers its group's six. So every answer set occurs once with each of its members
correct, and whatever sees only the answers scores exactly chance.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from blm.generation.rules import Form, Rules, agreement_rules
from blm.matrices import CORRECT_LABEL, Matrix
from sweep.study import InputError

ANSWERS = 6
_LAST_FORM = re.compile(r"(?:.* )?([sp])([sp])([sp-])")


def balance(matrices: Sequence[Matrix], seed: int, rules: Rules | None = None) -> list[Matrix]:
    """Basic `matrices` in their order, with answers drawn from one another's correct ones.

    A wrong answer's label names the `rules` that it breaks, by default the paper's.
    """
    rules = rules or agreement_rules()
    rng = random.Random(f"balance {seed}")
    families: dict[object, dict[Form, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at, matrix in enumerate(matrices):
        families[matrix.clause, matrix.item, matrix.substitution][_correct_form(matrix)].append(at)
    balanced = list(matrices)
    for family in families.values():
        sentences = {form: matrices[places[0]].answer for form, places in family.items()}
        if any(matrices[at].answer != sentences[form] for form in family for at in family[form]):
            raise InputError(
                "Two matrices have the same Clause, Item and final form, but different correct "
                "answers. Give each wording its own name in the column Item."
            )
        for group in _groups(family, rng):
            for right, at in group.items():
                forms = rng.sample(list(group), len(group))
                balanced[at] = replace(
                    matrices[at],
                    answers=tuple(sentences[form] for form in forms),
                    labels=tuple(rules.broken_by(right, form) or CORRECT_LABEL for form in forms),
                    correct=forms.index(right),
                )
    return balanced


def _correct_form(matrix: Matrix) -> Form:
    if not (matrix.item and (match := _LAST_FORM.fullmatch(matrix.sequence or ""))):
        raise InputError(
            "Balanced answers need each matrix's lexical item and sequence. Use the released "
            "files, or basic matrices with the columns Item and Sequence that `sweep blm "
            "generate` writes."
        )
    return Form(*match.groups())


def _groups(family: dict[Form, list[int]], rng: random.Random) -> Iterator[dict[Form, int]]:
    """Deals matrices into groups of equal size, in each of which all correct forms differ."""
    left = {form: rng.sample(places, len(places)) for form, places in family.items()}
    total, most = sum(map(len, left.values())), max(map(len, left.values()))
    # Other rules may not give sixes. Fewer answers are then better than unbalanced ones.
    size = max(n for n in range(1, ANSWERS + 1) if total % n == 0 and n * most <= total)
    if size == 1:
        raise InputError(
            f"The {total} matrices of a lexical item cannot be dealt into equal groups with "
            "different correct answers, so their answers cannot be balanced. Use sequences that "
            "end in two forms or more, each equally often."
        )
    for _ in range(total // size):
        # Taking the commonest forms first never leaves the last group with a form twice.
        forms = sorted(rng.sample(list(left), len(left)), key=lambda form: -len(left[form]))
        yield {form: left[form].pop() for form in forms[:size]}
