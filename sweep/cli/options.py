"""The options, completion and error handling that the commands share."""

import errno
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sweep.config import registry
from sweep.imports import product_imports
from sweep.study import InputError


def sweeps(incomplete: str) -> list[str]:
    return _beside_files(registry.bundled_sweeps(), incomplete, (".yaml", ".yml", ".json"))


def stored() -> list[str]:
    from sweep.store.folder import SweepFolder

    try:
        return [folder.path.name for folder in SweepFolder.all()]
    except InputError:  # the command itself will explain
        return []


def runs(incomplete: str) -> list[str]:
    return _beside_files(
        stored(), incomplete, (".csv", ".tsv", ".json", ".jsonl", ".gz", ".parquet", ".xlsx")
    )


def datasets() -> list[str]:
    return list(registry.datasets())


def _beside_files(names: Iterable[str], incomplete: str, suffixes: tuple[str, ...]) -> list[str]:
    """Once a name is offered the shell adds no files, so this does."""
    if not (offered := [name for name in names if name.startswith(incomplete)]):
        return []
    here = [path for path in sorted(Path().iterdir()) if not path.name.startswith(".")]
    files = [path.name for path in here if path.suffix.lower() in suffixes]
    return [*offered, *files, *(f"{path.name}/" for path in here if path.is_dir())]


if TYPE_CHECKING:
    from sweep.config.source import Source

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
RESUMABLE = "Interrupted. The same command goes on from here."

SWEEP = typer.Argument(
    metavar="SWEEP",
    help="A file, or a bundled sweep's name. `sweep show` lists those.",
    autocompletion=sweeps,
)
Sweep = Annotated[str, SWEEP]
Name = Annotated[
    str,
    typer.Argument(metavar="NAME", help="A stored sweep's name.", autocompletion=stored),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="PATH=VALUE", help="Override a key, as in --set samples=8."),
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Print every table and warning.")]
KeepFinished = Annotated[
    bool, typer.Option("--keep-finished", help="Go on although the code or data have changed.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def source_of(sweep: str, overrides: list[str] | None) -> "Source":
    from sweep.config.source import Source, parse_overrides

    return Source.find(sweep).override(parse_overrides(overrides or []))


@contextmanager
def command(interrupted: str = "") -> Iterator[None]:
    """Turn what a user can cause into one message and an exit code."""
    from sweep.screen import say
    from sweep.worker.processes import interruptible

    try:
        with interruptible(), product_imports():
            yield
    except KeyboardInterrupt:
        say(interrupted)
        raise typer.Exit(INTERRUPTED) from None
    except BrokenPipeError:
        raise  # Typer ends quietly, as `sweep plan … | head` needs
    except (InputError, OSError) as error:
        from sweep.masking import Mask

        print(f"Error: {Mask()(_explained(error))}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT if isinstance(error, InputError) else FAILED) from None


def _explained(error: Exception) -> str:
    if not isinstance(error, OSError) or error.errno not in (errno.ENOSPC, errno.EDQUOT):
        return str(error)
    from sweep.store.folder import home

    where = error.filename2 or error.filename or f"{home()} or another folder in use"
    return f"the disk is full at {where}. Nothing is lost: free some space, and repeat the command."
