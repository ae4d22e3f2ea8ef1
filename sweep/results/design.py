"""What the analysis is told about how a sweep's runs were made."""

import statistics
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from analysis import Design
from analysis.runs import ENDED
from analysis.spec import Searched, StoppingRule
from sweep.config.distributions import Per, Range, cases_of, listed_values
from sweep.config.schema import SweepFile
from sweep.config.source import Source
from sweep.results.question import Instructions
from sweep.results.ranking import file_of
from sweep.results.stored import StoredSweep
from sweep.store.decision import looks_taken
from sweep.store.plan import CELL, Plan
from sweep.store.state import Record
from sweep.store.table import run_table


def own_instructions(stored: StoredSweep) -> Instructions:
    return Instructions(Source(stored.plan.sweep_file, stored.plan.name, stored.plan.start))


def designed_runs(
    stored: StoredSweep, own: Instructions, by_key: Mapping[str, Record]
) -> tuple[pd.DataFrame, Design]:
    """The run table and its design. Where code or data differ, the table has columns for them."""
    runs, records = run_table(stored.plan, by_key), by_key.values()
    finished = [record for record in records if record.status == "finished"]
    versions = {
        f"run.{what}": [getattr(record, what) for record in records]
        for what in ("code", "data")
        if len({getattr(record, what) for record in finished}) > 1 and f"run.{what}" not in runs
    }
    seconds = [max(record.seconds, 0) for record in records if record.status in ENDED]
    file = file_of(stored)
    design = declared_design(own, runs)
    given = _columns(
        _keys([t.named | stored.plan.params_of(t, by_key[t.key]) for t in stored.plan.trials]), runs
    )
    unconfirmed = sorted({n for each in finished for n in each.reading.get("unconfirmed", ())})
    measured = {
        "fixed": [name for name in given if name not in design.parameters],
        "stop": _stopping_rule(file, stored.plan, by_key),
        "space": list(_space(file, runs)),
        "tuned_for": _columns(file.columns_for(file.group_names), runs) if file.confirm else [],
        "unconfirmed": [*dict.fromkeys([*_columns(unconfirmed, runs), "seed"])],
        "extend_on": file.extend_on if any(each.parent for each in finished) else None,
        "average_over": _columns(file.roles.repeats, runs),
        "start": len(file.start),
        "versions": list(versions),
        "seconds_per_run": float(f"{statistics.fmean(seconds):.6g}") if seconds else None,
        "extended_from": stored.extended_from(),
    }
    return runs.assign(**versions), design.model_copy(update=measured)


def _stopping_rule(
    file: SweepFile, plan: Plan, records: Mapping[str, Record]
) -> StoppingRule | None:
    if not file.stop:
        return None
    looks = looks_taken(plan, records)
    return StoppingRule(
        outcome=file.stop.outcome,
        compare=str(file.analysis and file.analysis.compare),
        margin=file.stop.margin,
        planned=list(plan.looks),
        taken=[look["draws"] for look in looks],
        reason=looks[-1]["reason"] if looks else None,
    )


def declared_design(instructions: Instructions, runs: pd.DataFrame) -> Design:
    """What the keys of a sweep file say, in the names that `runs` has."""
    source, file = instructions.source, instructions.file
    cells = source.data.get("cells")
    if isinstance(cells, dict):
        is_named = CELL in (file.compared, *instructions.spec.by)
        cells = [{CELL: None}] if is_named else list(cells.values())
    blocks = [source.data.get("grid"), *(cells if isinstance(cells, list) else [])]
    grid, drawn = _columns(_keys(blocks), runs), _columns(_keys([source.data.get("random")]), runs)
    objective = None
    if file.objective:
        metric = _column(file.objective.metric, "results.", runs)
        others = {_column(n, "results.", runs): g for n, g in file.objective.trade_off.items()}
        objective = {"metric": metric, "goal": file.objective.goal, "trade_off": others}
    return Design.model_validate(
        {
            "parameters": list(dict.fromkeys([*grid, *drawn])),
            "fixed": _columns(_keys([source.data.get("fixed")]), runs),
            "grid": grid if "draw" in runs else [],
            "tune": _columns(file.tune, runs),
            "average_over": _columns(file.average_over, runs),
            "sobol": file.search == "sobol",
            "adaptive": file.is_adaptive or None,
            "pruning": file.is_pruned,
            "objective": objective,
        }
    )


def as_written(design: Design) -> dict[str, Any]:
    """The key that tells it to whoever analyses the table later."""
    return {"design": design.model_dump(exclude_defaults=True)}


def _space(file: SweepFile, runs: pd.DataFrame) -> Iterator[Searched]:
    axes = {name: file.axes[name] for name in file.tuned if name in file.axes}
    for name, form in (axes | file.random).items() if file.objective else ():
        for case, own in cases_of(form).items() if name != file.compared else ():
            where = {_column(form.per, "params.", runs): case} if isinstance(form, Per) else {}
            span = own.model_dump(include={"low", "high", "log"}) if isinstance(own, Range) else {}
            for column in _columns([name], runs):
                yield Searched(parameter=column, where=where, values=listed_values(own), **span)


def _keys(blocks: list[Any]) -> Iterable[str]:
    return dict.fromkeys(name for block in blocks if isinstance(block, Mapping) for name in block)


def _columns(names: Iterable[str], runs: pd.DataFrame) -> list[str]:
    return [column for name in names if (column := _column(name, "params.", runs)) in runs]


def _column(name: str, prefix: str, runs: pd.DataFrame) -> str:
    """A name that clashes has a prefix in the run table."""
    return f"{prefix}{name}" if f"{prefix}{name}" in runs else name
