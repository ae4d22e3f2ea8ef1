"""What a part of the page is made of. templates/blocks.html draws each kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from analysis.report.attachments import Image
from analysis.report.findings import Answer
from analysis.report.grid import Grid

MOST_FOLDS = 30
# The page needs the SVG anyway, and each other format would cost as much again.
FOLDED_FORMATS = ("svg",)


@dataclass(frozen=True)
class Text:
    """A paragraph, in which backticks mark code. An empty one is left out."""

    words: str


@dataclass(frozen=True)
class Prose:
    """Paragraphs for a paper, with buttons that copy them."""

    paragraphs: Sequence[str]


@dataclass(frozen=True)
class Caption:
    words: str


@dataclass(frozen=True)
class Listing:
    text: str


@dataclass(frozen=True)
class Html:
    """Goes into the page unescaped."""

    source: str


@dataclass(frozen=True)
class Facts:
    facts: Mapping[str, str]


@dataclass(frozen=True)
class Panels:
    """Small figures, side by side."""

    images: Sequence[Image]


@dataclass(frozen=True)
class Findings:
    verdict: str
    test: str
    answers: Sequence[Answer]


@dataclass(frozen=True)
class Explorer:
    """The table and the plot of all runs. Its data and its library are gzipped, in base64."""

    columns: Sequence[str]
    colours: str
    legend: Mapping[str, str]
    library: str  # empty if there is nothing to plot
    cut: str


@dataclass(frozen=True)
class Fold:
    """Detail that opens on a click."""

    summary: str
    blocks: Sequence["Block"]
    is_open: bool = False


Block = (
    Text
    | Prose
    | Caption
    | Listing
    | Html
    | Facts
    | Grid
    | Image
    | Panels
    | Findings
    | Explorer
    | Fold
)


@dataclass(frozen=True)
class Part:
    anchor: str
    title: str
    gist: str  # what a reader would open it for
    blocks: Sequence[Block]
    is_open: bool = False
    is_studys: bool = False
