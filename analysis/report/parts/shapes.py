"""What the page's template takes."""

from collections.abc import Sequence
from dataclasses import dataclass

from analysis.presenting.grid import Grid
from analysis.report.attachments import Image

MOST_FOLDS = 30
# The page needs the SVG anyway, and each other format would cost as much again.
FOLDED_FORMATS = ("svg",)


@dataclass(frozen=True)
class Fold:
    """Detail that opens on a click."""

    summary: str
    caption: str
    table: Grid | None = None
    image: Image | None = None
    is_open: bool = False


@dataclass(frozen=True)
class Part:
    anchor: str
    title: str
    text: str = ""
    table: Grid | None = None
    caption: str = ""
    folds: Sequence[Fold] = ()
