"""What a sweep file allows, but is probably not meant to do."""

import re
from collections.abc import Iterator

from sweep.planning.adapting import STARTUP
from sweep.planning.checked import CheckedSweep
from sweep.planning.slips import SECTIONS
from sweep.programs.arguments import placeholders
from sweep.screen import count
from sweep.values import digest, texts_in

_LOOKALIKES = {
    r"(?i)yes|no|on|off": "a boolean, write true or false",
    r"None": "no value, write null",
    r"[-+−]?\d+(_\d+)+(\.\d*)?|[-+−]?\d+,\d+|−[\d.e-]+": "a number, write it as 1000 or -0.5",
    r"[-+]?[\d.][\d.e-]*(;? +[-+]?[\d.][\d.e-]*)+": "several numbers, write [1, 2]",
    r"[“‘].*[”’]": "what is in the quotes, type plain ones",
}


def cautions(sweep: CheckedSweep) -> Iterator[str]:
    yield from _accidental_text(sweep)
    file = sweep.file
    if file.is_adaptive:
        if file.samples <= STARTUP:
            yield f"tpe adapts only after {STARTUP} random draws. Raise `samples` beyond that."
    elif file.command and (repeats := _repeats(sweep)):
        if file.sections_of("seed"):
            fix = "Remove the parameter `seed`, and pass `{seed}` in `command`."
        elif "seed" not in placeholders(file.command):
            fix = "Pass each its own seed in `command`, as in --seed={seed}."
        else:
            return
        yield (
            f"the program gets another trial's parameters again in {count(repeats, 'trial')}, with "
            "no new seed. If it seeds itself, those are copies, which the analysis would count as "
            f"evidence. {fix}"
        )


def _accidental_text(sweep: CheckedSweep) -> Iterator[str]:
    """`bias: no` would be true to Python. A typed study or a program does its own converting."""
    source = sweep.source
    if sweep.file.command or not isinstance(sweep.arguments[0], dict):
        return
    given = set(texts_in([source.data.get(section) for section in SECTIONS]))
    for text, line in source.unquoted.items():
        for form, fix in _LOOKALIKES.items():
            if text in given and re.fullmatch(form, text):
                yield (
                    f"{source.label}, line {line}: `{text}` reaches the study as text. "
                    f"For {fix}. If text is meant, put it in quotes."
                )


def _repeats(sweep: CheckedSweep) -> int:
    return len(sweep.trials) - len({digest(trial.params) for trial in sweep.trials})
