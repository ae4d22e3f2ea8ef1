"""The keys of a sweep file that decide, as it runs, which trials are worth their time."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from sweep.config.blocks import Also, Block, Number, Whole

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = (
    r" *(\d+\.?\d*|\.\d+) *(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:rs?|ours?)?|d(?:ays?)?) *"
)


class Pruning(Block):
    method: Literal["cautious", "median", "halving"] = "cautious"
    """Behind each of the three best, the median rule, or asynchronous successive halving."""
    curve: str | None = None
    """The curve to follow. By default, the objective's metric."""
    warmup: Whole = Field(default=0, ge=0)
    """No trial is stopped before this step."""
    after: Whole = Field(default=5, ge=1)
    """How many trials there must be to compare with. Under `cautious`, 3 by default."""
    keep: Number = Field(default=0.5, gt=0, le=1)
    """Under `median`, a trial must stay within this best share of the finished ones."""
    factor: Whole = Field(default=3, ge=2)
    """Under `halving`, one in this many trials goes on, for this many times as long."""

    @model_validator(mode="before")
    @classmethod
    def _fits_the_method(cls, given: dict[str, Any]) -> dict[str, Any]:
        for key, method in (("keep", "median"), ("factor", "halving")):
            if key in given and (given := {"method": method} | given)["method"] != method:
                raise ValueError(f"`{key}` is for the method `{method}`, and not for this one.")
        return ({"after": 3} if given.get("method", "cautious") == "cautious" else {}) | given


class Confirm(Block):
    samples: Whole = Field(default=10, ge=1)
    """How many fresh seeds each cell's best setting runs on."""


class Stop(Block):
    outcome: str = Field(min_length=1)
    """The compared result whose answer ends the sweep."""
    looks: Whole = Field(default=4, ge=1, le=20)
    """How often to test, at equal steps up to `samples`."""
    margin: Number | None = Field(default=None, gt=0)
    """A difference within ± this is as good as none."""

    def draws(self, samples: int) -> list[int]:
        """How many each look takes."""
        return [-(-samples * look // self.looks) for look in range(1, self.looks + 1)]


def _on_or_off(example: str) -> BeforeValidator:
    def settings(value: Any) -> Any:
        if value is None or isinstance(value, bool):
            return {} if value else None
        if not isinstance(value, dict):
            raise ValueError(f"this must be true, false, or settings as in {example}.")
        return value

    return BeforeValidator(settings)


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    value += "s" * value.isdecimal()
    if not re.fullmatch(f"(?:{_AMOUNT})+", text := value.lower()):
        raise ValueError(f"`{value}` is no duration. Write it as 2h, 90m, 1h30m or in seconds.")
    return sum(float(amount) * _SECONDS[unit[0]] for amount, unit in re.findall(_AMOUNT, text))


OptionalPruning = Annotated[Pruning | None, _on_or_off("{warmup: 10}"), Also("boolean")]
OptionalConfirm = Annotated[Confirm | None, _on_or_off("{samples: 20}"), Also("boolean")]
OptionalStop = Annotated[Stop | None, _on_or_off("{outcome: accuracy}"), Also("boolean")]
Duration = Annotated[
    Annotated[Number, Field(gt=0)] | None, BeforeValidator(_seconds), Also("string")
]
