"""The study's parameters, their defaults and their limits."""

import hashlib
import json
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator, model_validator

from blm.generation.variants import Variant

RELEASED, GENERATED = "blm-agr", "generated"
VIB, FEED_FORWARD = "vib", "feed-forward"

_Positive = Annotated[float, Field(gt=0)]
_Name = Annotated[str, Field(min_length=1)]


Pooling = Literal["mean", "first"]


class Readout(NamedTuple):
    """Which of an encoder's states make a sentence's vector."""

    layer: int = -1
    pooling: Pooling = "mean"

    @property
    def suffix(self) -> str:
        """For keys. The default has none, as in the caches and folders of version 0.1."""
        return "" if self == LAST_MEAN else f" layer={self.layer} pooling={self.pooling}"


LAST_MEAN = Readout()


class TaskParams(BaseModel):
    """What decides a trial's matrices, their split and their vectors."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    data: _Name | Annotated[tuple[_Name, ...], Field(min_length=1)] = RELEASED
    fill_mask: _Name | None = None
    max_items: PositiveInt | None = None
    max_matrices: PositiveInt | None = None
    answers: Literal["released", "balanced"] = "released"
    variant: Variant = "basic"
    split: Literal["random", "item"] = "random"
    split_ratio: tuple[_Positive, _Positive, _Positive] = (8, 1, 1)
    split_seed: Annotated[int, Field(ge=0)] = 0
    encoder: _Name = "google-bert/bert-base-multilingual-cased"
    layer: int = LAST_MEAN.layer
    pooling: Pooling = LAST_MEAN.pooling

    @model_validator(mode="after")
    def _augments_only_what_it_generates(self) -> Self:
        if self.fill_mask and self.data != GENERATED:
            raise ValueError(f"fill_mask augments the bundled lexicon. Set `data: {GENERATED}`")
        return self

    @property
    def readout(self) -> Readout:
        return Readout(self.layer, self.pooling)

    def task_key(self) -> str:
        """The same for all trials that train on the same arrays."""
        values = self.model_dump(include=set(TaskParams.model_fields) - set(Readout._fields))
        values["split_ratio"] = [float(part) for part in self.split_ratio]
        return hashlib.sha256((json.dumps(values) + self.readout.suffix).encode()).hexdigest()[:16]


class Params(TaskParams):
    """One trial's settings. docs/blm.md describes each."""

    model: _Name = VIB
    loss: Literal["max-margin", "bce"] = "max-margin"
    gain: _Positive = 4.0
    centre: bool = True
    beta: Annotated[float, Field(ge=0)] = 1.0
    z: PositiveInt = 5
    lr: _Positive = 1e-3
    batch_size: PositiveInt = 64
    epochs: PositiveInt = 30
    save_every: PositiveInt = 10

    @field_validator("model")
    @classmethod
    def _is_bundled_or_a_class(cls, model: str) -> str:
        if model not in (VIB, FEED_FORWARD) and ":" not in model:
            raise ValueError(
                f"there is no model `{model}`. Write {VIB}, {FEED_FORWARD}, file.py:Class or "
                "package.module:Class"
            )
        return model
