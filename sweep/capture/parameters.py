"""Whether a program used its trial's values, by what its parsers took and its loggers were told."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from rapidfuzz.fuzz import ratio

from sweep.startup.sweep_parsers import (
    ADDED,
    BY_DEFAULT,
    DIFFERS,
    ELSEWHERE,
    IN_FILE,
    LEFT_OVER,
    NOT_GIVEN,
    REPLACED,
    SAME,
    is_same,
)
from sweep.values import as_text

WHOLE = "*"
"""In place of a key, when all of `wandb.config` is read at once."""


class Arrivals:
    def __init__(self, params: Mapping[str, Any], flags: Mapping[str, Sequence[Any]]) -> None:
        """`flags` has the flag, the way and the value of each parameter, and of the seed."""
        self._params, self._ways = params, {name: each[1] for name, each in flags.items()}
        self._values = {name: each[2] for name, each in flags.items()} | {**params}
        self._parsed: defaultdict[str, dict[str, tuple[str, Any, str]]] = defaultdict(dict)
        self.has_values = bool(self._values)
        self.opened: set[bool] = set()
        """For each file under `config` that a Python has read, whether it was the trial's copy."""
        self.read: set[str] = set()
        """The keys of `wandb.config` that the script has asked for."""
        self.offered: dict[str, Any] = {}
        """What it gave to `wandb.config`, where the trial's values then took their place."""
        self.mismatch: str | None = None
        """One that nothing later can mend."""

    def hear(self, name: str, state: str, flag: str, found: Any, script: str) -> None:
        """The first script that is given the option decides. A later one may have its own value."""
        self._parsed[name].setdefault(state, (flag, found, script))
        if state == DIFFERS and SAME not in self._parsed[name] and not self.mismatch:
            fix = (
                "Remove that value, or if it is meant, rename the parameter and pass a bare {NEW}."
            )
            if self._values[name] is False and found == "'False'":
                fix = (
                    "That text is true to Python. Give the option a type, or sweep text in quotes."
                )
            self.mismatch = f"{self._setting(name)}, but `{flag}` became {found} in {script}. {fix}"

    def unconfirmed(self) -> list[str]:
        return [n for n in self._params if REPLACED in self._parsed[n] or not self._is_confirmed(n)]

    def unread_file(self, config: str, is_untouched: bool) -> Iterator[str]:
        """`is_untouched` if the disk tells that no program has read the trial's copy."""
        names = [name for name, way in self._ways.items() if way == IN_FILE]
        is_needed = not all(map(self._is_confirmed, names))
        if (is_needed and is_untouched) or (names and self.opened == {False}):
            yield (
                f"the script never opened the trial's copy of {config}, which holds "
                f"`{names[0]}`. Have it open that file by a relative path."
            )

    def warnings(self) -> Iterator[str]:
        for name, parsed in self._parsed.items():
            if DIFFERS in parsed and not self.mismatch:
                flag, found, script = parsed[DIFFERS]
                yield f"{script} ran with {found} for `{flag}`, and not the trial's `{name}`."
            if REPLACED in parsed:
                flag, _, script = parsed[REPLACED]
                yield f"{script} replaced the value of `{flag}` after parsing it."
        for name in (name for name in self._params if not self._is_confirmed(name)):
            value = self._params[name]
            if self._ways.get(name) == ADDED and (value is None or value is False):
                yield (
                    f"`{name}` is passed as {as_text(value)} by leaving out its flag, and no "
                    "parser confirmed what the program made of that."
                )

    def problems(self, logged: Mapping[str, str], is_whole: bool) -> Iterator[str]:
        """Once the program has ended, having `logged` these to MLflow. If it failed, a later step
        might have taken a parameter, unless it failed over that very one.
        """
        yield from filter(None, [self.mismatch])
        for name in (name for name in self._values if not self._is_confirmed(name)):
            yield from self._untaken(name) if is_whole else self._misspelt(name)
        for name, value in self._params.items() if is_whole else ():
            if _is_other(theirs := _literal(logged.get(name), value), value):
                yield self._logged_otherwise(name, theirs, "MLflow")
            is_read = WHOLE in self.read or name.partition(".")[0] in self.read or name in self.read
            if not is_read and _is_other(theirs := self.offered.get(name), value):
                yield self._logged_otherwise(name, theirs, "W&B")

    def _is_confirmed(self, name: str) -> bool:
        is_read = WHOLE not in self.read and name in self.read
        return is_read or not self._parsed[name].keys().isdisjoint((SAME, BY_DEFAULT))

    def _untaken(self, name: str) -> Iterator[str]:
        parsed, way = self._parsed[name], self._ways.get(name)
        is_read = name.partition(".")[0] in self.read
        if is_read and (name in self.offered or not (parsed or WHOLE in self.read)):
            return
        if NOT_GIVEN in parsed:
            flag, found, script = parsed[NOT_GIVEN]
            fix = 'If a wrapper starts it, pass the arguments on, as with "$@".'
            if way == ELSEWHERE:
                fix = f"Pass it on as `{flag}`. If that is another thing, rename the parameter."
            elif self._values[name] is None or self._values[name] is False:
                fix = "That is passed by leaving the flag out. Sweep a value that the script takes."
            yield f"{self._setting(name)}, but in {script} `{flag}` stayed at {found}. {fix}"
        elif LEFT_OVER in parsed:
            flag, flags, _ = parsed[LEFT_OVER]
            yield from self._misspelt(name)
            if way == ADDED:
                yield (
                    f"no parser took `{flag}`. The script has "
                    f"{', '.join(flags[:30]) or 'no option'}. "
                    f"If it reads the rest by itself, write `{flag}={{{name}}}` in `command`."
                )
        used = (
            key for key in self.offered if WHOLE in self.read or key.partition(".")[0] in self.read
        )
        own = _near_miss(name, set(used) - self._params.keys())
        if own and name in self._params and name not in self.offered:
            yield f"the script reads `{own}` from `wandb.config`, and not `{name}`. Rename it so."

    def _misspelt(self, name: str) -> Iterator[str]:
        flag, flags, _ = self._parsed[name].get(LEFT_OVER, ("", [], ""))
        if own := _near_miss(flag, flags, or_longer=True):
            yield f"no parser took `{flag}`. The script has `{own}`: rename the parameter so."

    def _setting(self, name: str) -> str:
        return f"`{name}` is {as_text(self._values[name])}"

    def _logged_otherwise(self, name: str, value: Any, logger: str) -> str:
        return (
            f"{self._setting(name)}, but the script logged {value!r} for it to {logger}. If "
            "that is another thing of the same name, rename the parameter, and pass it as "
            f"`--{name}={{NEW}}`."
        )


def _is_other(logged: Any, value: Any) -> bool:
    """A log may say more, as in `SGD with momentum` or `torch.optim.SGD`."""
    if isinstance(logged, str) and isinstance(value, str):
        word = re.escape(value.rstrip("/").rpartition("/")[2])
        return not re.search(rf"(?i)(?<![\w-]){word}(?![\w-])", logged)
    return is_same(logged, value) is False


def _literal(text: str | None, like: Any) -> Any:
    with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
        return text if isinstance(like, str) or text is None else ast.literal_eval(text)
    return None


def _near_miss(name: str, known: Iterable[str], or_longer: bool = False) -> str | None:
    """Spelt almost alike, or one is the other's initials, as `lr` is."""

    def forms(text: str) -> tuple[str, str]:
        words = re.findall(r"[a-z\d]+", text.lower())
        return "".join(words), "".join(word[0] for word in words)

    def likeness(other: str) -> float:
        (whole, initials), (theirs, their_initials) = forms(name), forms(other)
        is_short = (
            whole == their_initials or theirs == initials or (or_longer and other.startswith(name))
        )
        return max(ratio(whole, theirs), 85 * (is_short and min(len(whole), len(theirs)) > 1))

    best = max(sorted(known), key=likeness, default=None)
    return best if best and likeness(best) >= 85 else None
