"""Answer sets that say nothing about which answer is correct.

A matrix offers the correct answers of its own item's other matrices. Its set is drawn so that
each member is as likely as any other to be the correct one. Matrices draw independently: if six
of them shared a set, the five in training would betray the one in the test.
"""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from blm.generation.rules import Form, Rules, agreement_rules
from blm.matrices import CORRECT_LABEL, Matrix
from sweep.study import InputError

ANSWERS = 6
_POOL = 2400  # sets to draw from; the paper's 12 final forms allow 924
_LAST_FORM = re.compile(r"(?:.* )?([sp])([sp])([sp-])")


def balance(matrices: Sequence[Matrix], seed: int, rules: Rules | None = None) -> list[Matrix]:
    """Basic `matrices` in their order, with answers drawn from one another's correct ones.

    A wrong answer's label names the `rules` that it breaks, by default the paper's.
    """
    rng = random.Random(f"balance {seed}")
    label = cache((rules or agreement_rules()).broken_by)
    pool = cache(lambda due: _answer_sets(due, rng))
    families: dict[object, list[int]] = defaultdict(list)
    for at, matrix in enumerate(matrices):
        families[matrix.clause, matrix.item, matrix.substitution].append(at)
    balanced = list(matrices)
    for places in families.values():
        due = {at: _correct_form(matrices[at]) for at in places}
        sentences = {form: matrices[at].answer for at, form in due.items()}
        if any(matrices[at].answer != sentences[form] for at, form in due.items()):
            raise InputError(
                "Two matrices have the same Clause, Item and final form, but different correct "
                "answers. Give each wording its own name in the column Item."
            )
        sets = pool(tuple(sorted(due.values())))
        for at, right in due.items():
            drawn = rng.choice(sets[right])
            forms = rng.sample(drawn, len(drawn))
            balanced[at] = replace(
                matrices[at],
                answers=tuple(sentences[form] for form in forms),
                labels=tuple(label(right, form) or CORRECT_LABEL for form in forms),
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


def _answer_sets(due: Sequence[Form], rng: random.Random) -> dict[Form, list[list[Form]]]:
    """For each form, the sets that hold it, from a pool that offers forms as often as they are due.

    A common form thus has more sets to draw from, which exactly offsets its being correct more.
    """
    counts = Counter(due)
    # A form that is due more than once in six times cannot hide among six.
    size = min(ANSWERS, len(due) // max(counts.values()))
    if size == 1:
        raise InputError(
            f"More than half of a lexical item's {len(due)} matrices have the same correct answer, "
            "so their answers cannot be balanced. Use sequences that end in more forms."
        )
    rounds = math.ceil(_POOL / len(due))
    left = {form: count * size * rounds for form, count in counts.items()}
    sets = defaultdict(list)
    for _ in range(len(due) * rounds):
        # Taking the commonest forms first never leaves the last set with a form twice.
        forms = sorted(rng.sample(list(left), len(left)), key=lambda form: -left[form])[:size]
        for form in forms:
            left[form] -= 1
            sets[form].append(forms)
    return sets
