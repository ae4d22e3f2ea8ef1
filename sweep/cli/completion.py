"""What the shell offers for an argument. Given nothing, it completes file names by itself."""

from collections.abc import Iterable
from pathlib import Path

from sweep.loading import registry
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
    return _beside_files(stored(), incomplete, (".csv", ".tsv", ".parquet", ".xlsx"))


def datasets() -> list[str]:
    return list(registry.datasets())


def _beside_files(names: Iterable[str], incomplete: str, suffixes: tuple[str, ...]) -> list[str]:
    """Once a name is offered the shell adds no files, so this does."""
    if not (offered := [name for name in names if name.startswith(incomplete)]):
        return []
    here = [path for path in sorted(Path().iterdir()) if not path.name.startswith(".")]
    files = [path.name for path in here if path.suffix.lower() in suffixes]
    return [*offered, *files, *(f"{path.name}/" for path in here if path.is_dir())]
