"""The run table as a file, with its sweep file beside it."""

from pathlib import Path

from sweep.planning import yaml12
from sweep.store.files import replacing
from sweep.store.table import run_table
from sweep.stored import StoredSweep
from sweep.study import InputError


def sweep_file_beside(table: Path) -> Path:
    # Not NAME.yaml, which is likely to be the user's own sweep file.
    return table.with_name(f"{table.stem}.sweep.yaml")


def export_sweep(stored: StoredSweep, table: Path) -> None:
    from analysis import write_table

    plan, beside = stored.plan, sweep_file_beside(table)
    if beside.exists() and b"provenance:" not in beside.read_bytes():
        raise InputError(f"the export would overwrite your {beside}. Choose another --out.")
    write_table(run_table(plan, stored.history.records), table)
    written = yaml12.Document(plan.sweep_file, plan.name).value
    # The table alone would not say whose it is, what made it, or that its data were generated.
    complete = {"name": plan.name} | written | {"provenance": stored.provenance()}
    if plan.notes:
        complete["notes"] = list(dict.fromkeys([*plan.notes, *written.get("notes", [])]))
    with replacing(beside) as file:
        file.write(yaml12.dump(complete).encode())
