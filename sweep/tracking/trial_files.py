"""A trial's files, output and traceback, as the artifacts of its run."""

from mlflow import MlflowClient

from sweep.store.folder import TrialFolder
from sweep.store.history import Record


def upload_files(client: MlflowClient, run_id: str, folder: TrialFolder, record: Record) -> None:
    has_clash = any((folder.files / name).exists() for name in ("output.log", "traceback.txt"))
    own = "sweep/" if has_clash else ""
    if folder.output.exists() and folder.output.stat().st_size:
        client.log_artifact(run_id, str(folder.output), own.rstrip("/") or None)
    if record.traceback:
        text = f"{record.error}\n\n{record.traceback}".encode(errors="replace").decode()
        client.log_text(run_id, text, f"{own}traceback.txt")
    if record.status == "pending":  # its files are not final, and an interrupt should be quick
        return
    for file in sorted(folder.files.rglob("*")):
        if file.is_file():  # unlike a broken link, which would fail every upload
            within = file.parent.relative_to(folder.files)
            client.log_artifact(run_id, str(file), str(within) if within.parts else None)
