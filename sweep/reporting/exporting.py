"""The run table as a file, with its sweep file beside it."""

from pathlib import Path
from typing import Any

from analysis import write_table
from analysis.atomic import write_atomically
from sweep.planning import yaml12
from sweep.reporting.design import as_written, designed_runs, own_instructions
from sweep.stored import StoredSweep
from sweep.study import InputError


def sweep_file_beside(table: Path) -> Path:
    # Not NAME.yaml, which is likely to be the user's own sweep file.
    return table.with_name(f"{table.stem}.sweep.yaml")


def export_sweep(stored: StoredSweep, table: Path) -> None:
    plan, beside = stored.plan, sweep_file_beside(table)
    if _is_users(beside):
        raise InputError(f"the export would overwrite your {beside}. Choose another --out.")
    own = own_instructions(stored)
    runs, design = designed_runs(stored, own)
    write_table(runs, table)
    written = own.source.data | as_written(design)
    notes = list(dict.fromkeys([*plan.notes, *own.file.notes]))
    describe_table(table, {"name": plan.name} | written, notes, stored.provenance())


def describe_table(
    table: Path, file: dict[str, Any], notes: list[str], provenance: dict[str, str]
) -> None:
    """A table alone would not say whose it is, what made it, or that its data were generated."""
    beside = sweep_file_beside(table)
    if not _is_users(beside):
        complete = file | ({"notes": notes} if notes else {}) | {"provenance": provenance}
        write_atomically(beside, yaml12.dump(complete).encode())


def _is_users(sweep_file: Path) -> bool:
    return sweep_file.exists() and b"provenance:" not in sweep_file.read_bytes()
