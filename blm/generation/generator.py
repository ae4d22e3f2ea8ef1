"""Basic matrices with the released kinds of answer: each sequence, filled with each item."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from blm.generation.augmentation import Wording, substitutions
from blm.generation.lexicon import Lexicon, load_lexicon
from blm.generation.rules import ABSENT, PLURAL, SINGULAR, Form, Rules, load_rules, sequence_name
from blm.generation.sentences import Shape, sentence
from blm.matrices import CORRECT_LABEL, Matrix
from sweep.study import InputError

CAMEMBERT = "almanach/camembert-base"
TOP_K = 5
_OTHER = {SINGULAR: PLURAL, PLURAL: SINGULAR}


def generate(
    lexicon: str | Lexicon = "french",
    rules: str | Rules = "agreement",
    *,
    clauses: Sequence[str] = (),
    fill_mask: str | None = None,
    top_k: int = TOP_K,
    seed: int = 0,
) -> list[Matrix]:
    """`lexicon` and `rules` may be bundled names or paths. No `clauses` means all of them.

    With `fill_mask`, a model's name or folder, each masked noun adds `top_k` more wordings of its
    item. `seed` orders the answers.
    """
    lexicon = load_lexicon(lexicon) if isinstance(lexicon, str) else lexicon
    rules = load_rules(rules) if isinstance(rules, str) else rules
    for clause in clauses:
        if clause not in lexicon.clauses:
            choices = ", ".join(lexicon.clauses)
            raise InputError(f"the lexicon has no clause `{clause}`. Choose from: {choices}.")
    wanted = dict.fromkeys(clauses or lexicon.clauses)
    wordings = [Wording(clause, item.name, item) for clause in wanted for item in lexicon.items]
    if fill_mask is not None:
        wordings += substitutions(lexicon, wordings, fill_mask, top_k)
    return list(fill(lexicon, rules, wordings, seed))


def fill(
    lexicon: Lexicon, rules: Rules, wordings: Sequence[Wording], seed: int
) -> Iterator[Matrix]:
    """Each wording in each sequence."""
    rng = random.Random(f"answers {seed}")
    templates = [
        (sequence_name(forms), [*map(_agreeing, forms[:-1])], _answers(forms[-1]))
        for forms in rules.sequences()
    ]
    shapes = {shape for _, context, answers in templates for shape in (*context, *answers.values())}
    for wording in wordings:
        clause = lexicon.clauses[wording.clause]
        texts = {shape: sentence(lexicon, clause, wording.item, shape) for shape in shapes}
        for sequence, context, answers in templates:
            labels = rng.sample(list(answers), len(answers))
            yield Matrix(
                context=tuple(texts[shape] for shape in context),
                answers=tuple(texts[answers[label]] for label in labels),
                labels=tuple(labels),
                correct=labels.index(CORRECT_LABEL),
                clause=wording.clause,
                item=wording.origin,
                substitution=wording.substitution,
                sequence=sequence,
            )


def _agreeing(form: Form) -> Shape:
    return Shape(*form, verb=form.subject)


def _answers(form: Form) -> dict[str, Shape]:
    """As the released files make them, which is not always as the paper's Figure 3 does."""
    right = _agreeing(form)
    if form.second == ABSENT:
        one_more = replace(right, second=form.first)
    else:
        one_more = replace(right, third=form.second)
    return {
        CORRECT_LABEL: right,
        "coordination": replace(right, coordinated=True, verb=PLURAL),
        "mis_num": one_more,
        "agreement_error": replace(right, verb=_OTHER[right.verb]),
        "N1_alter": replace(right, subject=_OTHER[right.subject]),
        "N2_alter": replace(right, first=_OTHER[right.first]),
    }
