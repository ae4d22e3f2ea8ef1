"""Giving a trial a copy of the checkpoint and files of the shorter one that it continues."""

import os
import shutil
from pathlib import Path

from sweep.store import checkpoint
from sweep.store.folder import TrialFolder
from sweep.store.storage import patiently
from sweep.store.trial_files import TrialFiles
from sweep.worker.job import Parent


def inherit(parent: Parent, own: TrialFolder, scratch: Path) -> str | None:
    """Why it cannot be done, if so. It can be repeated, since a kill may come before the start."""
    shutil.rmtree(own.files)
    own.files.mkdir()
    own.checkpoint.unlink(missing_ok=True)
    own.made.unlink(missing_ok=True)
    files = TrialFiles(str(parent.root), parent.key, scratch / "parent")
    theirs = patiently(lambda: files.fetch(checkpoint=True))
    try:
        if parent.has_checkpoint and not checkpoint.is_whole(theirs.checkpoint):
            return "the shorter trial's checkpoint is missing or damaged"
        if parent.has_checkpoint:
            shutil.copy(theirs.checkpoint, own.checkpoint)
        elif not any(theirs.files.glob("*")):
            return "the shorter trial left no checkpoint and no files"
        if theirs.made.exists():
            shutil.copy(theirs.made, own.made)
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
    return None
