"""The run table as a file, with its sweep file beside it."""

from pathlib import Path
from typing import Any

from analysis import write_table
from analysis.io import yaml12
from analysis.io.atomic import write_atomically
from analysis.io.tables import without_gz
from sweep import screen
from sweep.results.design import as_written, designed_runs, own_instructions
from sweep.results.stored import StoredSweep
from sweep.study import InputError
from sweep.values import digest


def sweep_file_beside(table: Path) -> Path:
    # Not NAME.yaml, which is likely to be the user's own sweep file.
    return table.with_name(f"{without_gz(table).stem}.sweep.yaml")


def export_sweep(stored: StoredSweep, table: Path) -> None:
    plan, beside = stored.plan, sweep_file_beside(table)
    if _is_users(beside):
        raise InputError(f"the export would overwrite your {beside}. Choose another --out.")
    own = own_instructions(stored)
    runs, design = designed_runs(stored, own, stored.records)
    write_table(runs, table)
    written = own.source.data | as_written(design)
    notes = list(dict.fromkeys([*stored.notes(), *own.file.notes]))
    describe_table(table, {"name": plan.name} | written, notes, stored.provenance())


def describe_table(
    table: Path, file: dict[str, Any], notes: list[str], provenance: dict[str, str]
) -> None:
    """A table alone would not say whose it is, what made it, or that its data were generated."""
    beside = sweep_file_beside(table)
    if _is_users(beside):
        screen.warn(f"your {beside} is left as it is, so it may no longer describe {table.name}.")
        return
    text = yaml12.dump(file | ({"notes": notes} if notes else {}) | {"provenance": provenance})
    write_atomically(beside, f"{_seal(text.splitlines())}\n{text}".encode())


def _seal(lines: list[str]) -> str:
    return f"# Written by sweeplab, which never overwrites your edits ({digest(lines)[:12]})."


def _is_users(sweep_file: Path) -> bool:
    """Whether the user wrote it, or has edited it since we did."""
    lines = sweep_file.read_text("utf-8", "replace").splitlines() if sweep_file.exists() else []
    return bool(lines) and lines[0] != _seal(lines[1:])
