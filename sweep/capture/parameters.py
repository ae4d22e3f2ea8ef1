"""Whether a program used its trial's values, by what its parsers took and its loggers were told."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from rapidfuzz.fuzz import ratio

from sweep.startup.sweep_parsers import DIFFERS, LEFT_OVER, NOT_GIVEN, SAME, is_same
from sweep.values import as_text

WHOLE = "*"
"""In place of a key, when all of `wandb.config` is read at once."""


class Arrivals:
    def __init__(self, params: Mapping[str, Any], flags: Mapping[str, tuple[str, bool]]) -> None:
        """`flags` has each parameter's, and whether sweeplab added it or the command names it."""
        self._params, self._flags = params, flags
        self._parsed: dict[str, dict[str, tuple[str, Any]]] = {name: {} for name in params}
        self.read: set[str] = set()
        """The keys of `wandb.config` that the script has asked for."""
        self.offered: dict[str, Any] = {}
        """What it gave to `wandb.config`, where the trial's values then took their place."""
        self.mismatch: str | None = None
        """One that nothing later can mend."""

    def hear(self, name: str, state: str, flag: str, found: Any) -> None:
        self._parsed.setdefault(name, {}).setdefault(state, (flag, found))
        if state == DIFFERS and not self.mismatch:
            self.mismatch = f"{self._setting(name)}, but the script's `{flag}` became {found}."

    def unconfirmed(self) -> list[str]:
        return [name for name in self._params if not self._is_confirmed(name)]

    def warnings(self) -> Iterator[str]:
        for name in self.unconfirmed():
            value, is_added = self._params[name], self._flags.get(name, ("", False))[1]
            if is_added and (value is None or value is False):
                yield (
                    f"`{name}` is passed as {as_text(value)} by leaving out its flag, and no "
                    "parser confirmed what the program made of that."
                )

    def problems(self, logged: Mapping[str, str], is_whole: bool) -> Iterator[str]:
        """Once the program has ended, having `logged` these to MLflow. If it failed, a later step
        might have taken a parameter, unless it failed over that very one.
        """
        yield from filter(None, [self.mismatch])
        for name in self.unconfirmed():
            yield from self._untaken(name) if is_whole else self._misspelt(name)
        for name, value in self._params.items() if is_whole else ():
            if is_same(theirs := _literal(logged.get(name), value), value) is False:
                yield self._logged_otherwise(name, theirs, "MLflow")
            is_read = WHOLE in self.read or name.partition(".")[0] in self.read or name in self.read
            if not is_read and is_same(theirs := self.offered.get(name), value) is False:
                yield self._logged_otherwise(name, theirs, "W&B")

    def _is_confirmed(self, name: str) -> bool:
        is_read = WHOLE not in self.read and name in self.read
        return SAME in self._parsed[name] or is_read

    def _untaken(self, name: str) -> Iterator[str]:
        parsed, is_added = self._parsed[name], self._flags.get(name, ("", False))[1]
        is_read = name.partition(".")[0] in self.read
        if is_read and (name in self.offered or not (parsed or WHOLE in self.read)):
            return
        if NOT_GIVEN in parsed:
            flag, found = parsed[NOT_GIVEN]
            fix = 'If a wrapper starts it, pass the arguments on, as with "$@".'
            if self._params[name] is None or self._params[name] is False:
                fix = "That is passed by leaving the flag out. Sweep a value that the script takes."
            yield f"{self._setting(name)}, but the script's `{flag}` stayed at {found}. {fix}"
        elif LEFT_OVER in parsed:
            flag, flags = parsed[LEFT_OVER]
            yield from self._misspelt(name)
            if is_added:
                yield (
                    f"no parser took `{flag}`. The script has "
                    f"{', '.join(flags[:30]) or 'no option'}. "
                    f"If it reads the rest by itself, write `{flag}={{{name}}}` in `command`."
                )
        used = (
            key for key in self.offered if WHOLE in self.read or key.partition(".")[0] in self.read
        )
        if name not in self.offered and (own := _near_miss(name, set(used) - self._params.keys())):
            yield f"the script reads `{own}` from `wandb.config`, and not `{name}`. Rename it so."

    def _misspelt(self, name: str) -> Iterator[str]:
        flag, flags = self._parsed[name].get(LEFT_OVER, ("", []))
        if own := _near_miss(flag, flags, or_longer=True):
            yield f"no parser took `{flag}`. The script has `{own}`: rename the parameter so."

    def _setting(self, name: str) -> str:
        return f"`{name}` is {as_text(self._params[name])}"

    def _logged_otherwise(self, name: str, value: Any, logger: str) -> str:
        return (
            f"{self._setting(name)}, but the script logged {value!r} for it to {logger}. If "
            "that is "
            "another thing of the same name, rename the parameter, and pass it as "
            f"`--{name}={{NEW}}`."
        )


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
