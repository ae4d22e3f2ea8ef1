"""Random numbers in the shape of the game's runs, to time and test the report without training."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd

from agents.data.events import ROLES, entity_ranks, split_events
from agents.data.synthetic import generate_events
from agents.message_file import MESSAGES, Utterance, write_utterances
from agents.params import Params
from agents.report.paper import TABLES
from analysis import Design

_SPACE: dict[str, list[float]] = {
    "speaker_layers": [1, 2, 3],
    "listener_layers": [1, 2, 3],
    "feedforward": [200, 400],
    "dropout": [0.1, 0.2, 0.3],
    "temperature": [0.9, 1.0, 1.5],
    "length_cost": [0.1, 0.3, 1, 3, 10],
    "free_symbols": [1, 2],
    "loss_threshold": [5, np.inf],
    "beta2": [0.9, 0.99, 0.999],
}


def invent_runs(count: int) -> pd.DataFrame:
    stream = np.random.default_rng(0)
    orders = [" ".join(order) for order in itertools.permutations(ROLES)]
    measures = [measure.column for table in TABLES for measure in table.measures]
    by_hidden = [f"{name}_{k}" for name in ("entropy", "message_length") for k in (1, 2, 3)]
    return pd.DataFrame(
        {
            "trial": [f"{number:012x}" for number in range(count)],
            "status": "finished",
            "arch": np.resize(["FA", "OC"], count),
            **{name: stream.uniform(1, 6, count) for name in ("message_length", "loss_iid")},
            **{name: stream.normal(5, 1, count) for name in (*measures, *by_hidden)},
            **{f"order_{agent}": stream.choice(orders, count) for agent in ("speaker", "listener")},
            **dict.fromkeys(["order_transitive_speaker", "order_transitive_listener"], 1),
            "order_agreement": stream.integers(2, size=count),
        }
    )


def invent_curves(runs: pd.DataFrame) -> pd.DataFrame:
    """The game's four curves, for runs that stop after 100 to 1,000 epochs."""
    stream = np.random.default_rng(0)
    every = {"train_objective": 1} | dict.fromkeys(
        ["validation_objective", "validation_loss", "message_length"], Params.validate_every
    )
    parts = []
    for trial in runs["trial"]:
        last, floor = stream.integers(100, 1001), stream.uniform(6, 12)
        for name, gap in every.items():
            step = np.arange(gap, last + 1, gap)
            value = floor + 30 / np.sqrt(step) + stream.normal(0, 0.2, len(step))
            parts.append(pd.DataFrame({"trial": trial, "name": name, "step": step, "value": value}))
    return pd.concat(parts, ignore_index=True)


def invent_messages(folder: Path) -> None:
    """A whole test split in which every message has the full eight symbols."""
    stream = np.random.default_rng(0)
    events = generate_events()
    ranks = entity_ranks(events)
    *_, test = split_events(events, Params.split, Params.split_seed)
    utterances = [
        Utterance.about(event, hidden, stream.integers(1, 128, 8).tolist(), 0, ranks)
        for event in test
        for hidden in itertools.product(*([False, True] if e else [False] for e in event.entities))
        if any(hidden)
    ]
    write_utterances(folder / MESSAGES, utterances)


def invent_sweep(draws: int, *, paired: bool = True) -> tuple[pd.DataFrame, Design]:
    """Twice as many runs as draws, whose parameters move their results and the filter's losses."""
    stream = np.random.default_rng(1)
    runs = invent_runs(2 * draws)
    draw = runs.index.to_numpy() // (2 if paired else 1)
    runs["draw"] = runs["seed"] = draw
    for name, choices in _SPACE.items():
        runs[name] = stream.choice(choices, len(runs))[draw]
    oc, cost = runs["arch"] == "OC", np.log(runs["length_cost"])
    for place, measure in enumerate(m.column for table in TABLES for m in table.measures):
        shared = 0.6 * cost + 4 * runs["dropout"] + stream.normal(size=len(runs))[draw]
        runs[measure] += shared - oc * (place % 3) * (0.35 + 0.25 * cost)
    runs["message_length"] = stream.normal(4 - 0.7 * cost - 0.5 * oc, 1.3).clip(0, 8)
    runs.loc[stream.random(len(runs)) < 0.02, "status"] = "failed"
    return runs, Design(parameters=list(_SPACE), grid=["arch"] * paired, seconds_per_run=900)
