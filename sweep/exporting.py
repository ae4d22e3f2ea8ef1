"""The run table as a file, with its sweep file beside it."""

from pathlib import Path
from typing import Any

from analysis.atomic import replacing
from sweep.planning import yaml12
from sweep.stored import StoredSweep
from sweep.study import InputError


def sweep_file_beside(table: Path) -> Path:
    # Not NAME.yaml, which is likely to be the user's own sweep file.
    return table.with_name(f"{table.stem}.sweep.yaml")


def export_sweep(stored: StoredSweep, table: Path) -> None:
    from analysis import write_table
    from sweep.design import as_written, designed_runs

    plan, beside = stored.plan, sweep_file_beside(table)
    if _is_users(beside):
        raise InputError(f"the export would overwrite your {beside}. Choose another --out.")
    runs, design = designed_runs(stored)
    write_table(runs, table)
    written = yaml12.Document(plan.sweep_file, plan.name).value | as_written(design)
    notes = list(dict.fromkeys([*plan.notes, *written.get("notes", [])]))
    describe_table(table, {"name": plan.name} | written, notes, stored.provenance())


def describe_table(
    table: Path, file: dict[str, Any], notes: list[str], provenance: dict[str, str]
) -> None:
    """A table alone would not say whose it is, what made it, or that its data were generated."""
    beside = sweep_file_beside(table)
    if not _is_users(beside):
        complete = file | ({"notes": notes} if notes else {}) | {"provenance": provenance}
        with replacing(beside) as output:
            output.write(yaml12.dump(complete).encode())


def _is_users(sweep_file: Path) -> bool:
    return sweep_file.exists() and b"provenance:" not in sweep_file.read_bytes()
