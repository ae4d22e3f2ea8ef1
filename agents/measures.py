"""A trial's results, computed from its best weights."""

import csv
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from agents.data.datapoints import Splits
from agents.data.events import ROLES
from agents.evaluation import Transcript, evaluate
from agents.model.game import Game
from agents.model.messages import EOS
from agents.params import Params
from agents.training import WEIGHTS, load_splits
from sweep.study import Trial

MESSAGES = "test_messages.csv"


def measure_agents(params: Params, trial: Trial) -> dict[str, float | None]:
    splits = load_splits(params, trial)
    game = Game(params, splits.relations)
    game.load_state_dict(torch.load(trial.dir / WEIGHTS, weights_only=True))
    game.to(trial.device)
    validation, test = evaluate(game, splits.validation), evaluate(game, splits.test)
    _write_messages(trial.dir / MESSAGES, splits, test)
    return summarise(validation, test)


def summarise(validation: Transcript, test: Transcript) -> dict[str, float | None]:
    return {
        "message_length": _mean(validation.length),
        **_by_hidden("message_length", _mean, validation.length, validation.hidden),
        **_by_hidden("entropy", message_entropy, validation.symbols, validation.hidden),
        "loss_iid": _mean(test.feature_loss),
        **_by_hidden("loss_iid", _mean, test.feature_loss, test.hidden),
    }


def message_entropy(symbols: Tensor) -> float:
    """The entropy in bits of whole messages, given as [messages, positions]."""
    _, counts = torch.unique(symbols, dim=0, return_counts=True)
    shares = counts.double() / len(symbols)
    return float((shares * (1 / shares).log2()).sum())


def _mean(values: Tensor) -> float:
    return values.double().mean().item()


def _by_hidden(
    name: str, statistic: Callable[[Tensor], float], values: Tensor, hidden: Tensor
) -> dict[str, float | None]:
    """The statistic on D1, D2 and D3, or None where there is no such datapoint."""
    groups = {k: values[hidden == k] for k in range(1, len(ROLES) + 1)}
    return {f"{name}_{k}": statistic(group) if len(group) else None for k, group in groups.items()}


def _write_messages(path: Path, splits: Splits, test: Transcript) -> None:
    columns = splits.test.event, splits.test.hidden.T, test.symbols, test.feature_loss
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["event", "relation", "present", "hidden", "message", "loss"])
        for number, hidden, symbols, loss in zip(*(c.tolist() for c in columns), strict=True):
            event = splits.test_events[number]
            writer.writerow(
                [
                    _as_text(event.name),
                    _as_text(event.relation),
                    " ".join(role for role, e in zip(ROLES, event.entities, strict=True) if e),
                    " ".join(role for role, h in zip(ROLES, hidden, strict=True) if h),
                    " ".join(str(symbol) for symbol in symbols if symbol != EOS),
                    f"{loss:.4f}",
                ]
            )


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a name in a user's corpus as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
