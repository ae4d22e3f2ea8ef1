"""A trial that lives in memory, to run the game without Ray or MLflow."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class LocalTrial:
    dir: Path
    prepared: Path
    seed: int = 0
    device: str = "cpu"
    curves: dict[str, dict[int, float]] = field(default_factory=dict)
    state: Any = None

    def log(self, step: int, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            self.curves.setdefault(name, {}).setdefault(step, value)

    def save(self, state: Any) -> None:
        self.state = copy.deepcopy(state)

    def restore(self) -> Any:
        return copy.deepcopy(self.state)
