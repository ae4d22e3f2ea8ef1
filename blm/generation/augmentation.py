"""More wordings of each item: a masked language model picks other nouns from the lexicon.

The model only ranks. What it may choose from are the lexicon's nouns of the same gender, whose
plurals are known, so whatever it picks the sentences stay grammatical.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from blm.embedding.pretrained import load_pretrained, trial_run
from blm.generation.lexicon import Item, Lexicon
from blm.generation.rules import ABSENT, SINGULAR
from blm.generation.sentences import Shape, sentence
from blm.progress import progress_bar
from sweep.study import InputError

# A batch's logits are [sentences, tokens, vocabulary], and a vocabulary may hold 250,000 tokens.
_BATCH = 8


class Wording(NamedTuple):
    """The words of one clause's matrices."""

    clause: str
    origin: str
    """The name of the lexicon's item, before any substitution."""
    item: Item
    substitution: str | None = None


def substitutions(
    lexicon: Lexicon, wordings: Sequence[Wording], fill_mask: str, top_k: int
) -> list[Wording]:
    """For each noun that a wording's clause masks, the model's `top_k` likeliest replacements."""
    tokenizer, model = load_pretrained(fill_mask, fill_mask=True)
    if not tokenizer.mask_token:
        raise InputError(f"{fill_mask} has no mask token. Name a fill-mask model.")
    with trial_run(fill_mask):
        model(**tokenizer([f"a a {tokenizer.mask_token} a a"], return_tensors="pt"))
    tokens = _tokens(tokenizer, lexicon.genders)
    gaps, masked = [], []
    for wording in wordings:
        clause, taken = lexicon.clauses[wording.clause], wording.item.nouns
        for slot in dict.fromkeys(clause.mask):
            if not (noun := wording.item.phrase(slot).noun):
                continue
            gender = lexicon.genders[noun]
            candidates = [n for n in lexicon.nouns[gender] if n in tokens and n not in taken]
            if len(candidates) < top_k:
                raise InputError(
                    f"`{noun}` has {len(candidates)} possible substitutes, not {top_k}: those are "
                    f"the lexicon's other {gender} nouns that are single tokens of {fill_mask}. "
                    "Add nouns, lower --top-k, or choose a model of this language."
                )
            gaps.append((wording, slot, candidates))
            third = SINGULAR if slot == "third" else ABSENT
            shape = Shape(SINGULAR, SINGULAR, SINGULAR, verb=SINGULAR, third=third)
            masked.append(
                sentence(lexicon, clause, wording.item, shape, (slot, tokenizer.mask_token))
            )
    scores = _scores(tokenizer, model, masked, tokens)
    return [
        wording._replace(item=wording.item.with_noun(slot, noun), substitution=f"{slot}={noun}")
        for (wording, slot, candidates), score in zip(gaps, scores, strict=True)
        for noun in sorted(candidates, key=score.__getitem__, reverse=True)[:top_k]
    ]


def _tokens(tokenizer: Any, nouns: Collection[str]) -> dict[str, list[int]]:
    """The tokens that spell each noun whole. There may be one for after a space, one for `l'`."""
    found = defaultdict(list)
    for token, number in tokenizer.get_vocab().items():
        if (word := tokenizer.convert_tokens_to_string([token]).strip()) in nouns:
            found[word].append(number)
    return dict(found)


def _scores(
    tokenizer: Any, model: Any, masked: list[str], tokens: dict[str, list[int]]
) -> Iterator[dict[str, float]]:
    """For each sentence, the probability of each noun at its mask."""
    import torch

    with progress_bar("Choosing nouns", 0, len(masked)) as advance:
        for start in range(0, len(masked), _BATCH):
            batch = tokenizer(masked[start : start + _BATCH], padding=True, return_tensors="pt")
            with torch.inference_mode():
                logits = model(**batch).logits[batch["input_ids"] == tokenizer.mask_token_id]
            for row in logits.double().softmax(-1).numpy():
                yield {noun: float(row[numbers].sum()) for noun, numbers in tokens.items()}
            advance(len(logits))
