"""Giving a trial a copy of the checkpoint and files of the shorter one that it continues."""

import os
import shutil
from pathlib import Path

from sweep.store import checkpoint
from sweep.store.folder import TrialFolder
from sweep.store.state import Event
from sweep.store.storage import patiently
from sweep.store.trial_files import TrialFiles
from sweep.worker.job import Parent


def inherit(parent: Parent, own: TrialFolder, scratch: Path) -> Event:
    """What to add to the `started` event. It can be repeated, since a kill may come before that."""
    shutil.rmtree(own.files)
    own.files.mkdir()
    own.checkpoint.unlink(missing_ok=True)
    files = TrialFiles(str(parent.root), parent.key, scratch / "parent")
    theirs = patiently(lambda: files.fetch(checkpoint=True))
    try:
        if parent.has_checkpoint and not checkpoint.is_whole(theirs.checkpoint):
            return _afresh("the shorter trial's checkpoint is missing or damaged")
        if parent.has_checkpoint:
            shutil.copy(theirs.checkpoint, own.checkpoint)
        elif not any(theirs.files.glob("*")):
            return _afresh("the shorter trial left no checkpoint and no files")
        if theirs.files.is_dir():
            shutil.copytree(theirs.files, own.files, symlinks=True, dirs_exist_ok=True)
        for link in filter(Path.is_symlink, list(own.files.rglob("*"))):
            if (target := link.readlink()).is_relative_to(theirs.files):  # or it would write there
                link.unlink()
                link.symlink_to(
                    os.path.relpath(own.files / target.relative_to(theirs.files), link.parent)
                )
    finally:
        files.discard()
    return {"parent": parent.key, "resumes": True}


def _afresh(reason: str) -> Event:
    return {"warnings": [f"{reason}, so it trains from the beginning."]}
