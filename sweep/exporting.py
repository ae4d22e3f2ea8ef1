"""The run table as a file, with its sweep file beside it."""

from pathlib import Path

from sweep.planning import yaml12
from sweep.store.files import replacing
from sweep.store.table import run_table
from sweep.stored import StoredSweep


def sweep_file_beside(table: Path) -> Path:
    # Not NAME.yaml, which is likely to be the user's own sweep file.
    return table.with_name(f"{table.stem}.sweep.yaml")


def export_sweep(stored: StoredSweep, table: Path) -> None:
    from analysis import write_table

    plan = stored.plan
    write_table(run_table(plan, stored.history.records), table)
    text = plan.sweep_file
    written = yaml12.Document(text, plan.name).value
    # The table alone would not say whose it is, or that its data were generated.
    notes = list(dict.fromkeys([*plan.notes, *written.get("notes", [])]))
    complete = {"name": plan.name} | written | ({"notes": notes} if notes else {})
    with replacing(sweep_file_beside(table)) as file:
        file.write((text if complete == written else yaml12.dump(complete)).encode())
