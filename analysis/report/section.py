"""A study's own part of the report."""

from dataclasses import KW_ONLY, dataclass
from types import UnionType
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Section:
    """What a study's `report(runs, files)` returns a list of.

    Attributes:
        title: The heading, which also names the files of the table and the figure.
        text: Plain text. A blank line ends a paragraph, and backticks mark code.
        table: Also written as LaTeX and Markdown. Two levels of columns give a grouped header.
        figure: Also written as PDF and PNG.
        caption: Plain text in small print below the table and the figure.
        html: Goes into the page as it is, scripts included, so its author must escape what it
            quotes.
    """

    title: str
    text: str = ""
    table: pd.DataFrame | None = None
    figure: "Figure | None" = None
    _: KW_ONLY
    caption: str = ""
    html: str = ""

    def __post_init__(self) -> None:
        from matplotlib.figure import Figure  # which loads slowly

        kinds: dict[str, tuple[type | UnionType, str]] = {
            **dict.fromkeys(["title", "text", "caption", "html"], (str, "Give a str")),
            "table": (pd.DataFrame | None, "Give a DataFrame, such as `series.to_frame()`"),
            "figure": (Figure | None, "Give a matplotlib Figure, such as `axes.figure`"),
        }
        # Checked here, so that the error points into the study and the report goes on without.
        for name, (kind, fix) in kinds.items():
            value = getattr(self, name)
            if not isinstance(value, kind):
                raise TypeError(f"a section's {name} cannot be a {type(value).__name__}. {fix}")
