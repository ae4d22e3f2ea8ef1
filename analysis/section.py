"""A study's own part of the report."""

from dataclasses import KW_ONLY, dataclass

import pandas as pd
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
    figure: Figure | None = None
    _: KW_ONLY
    caption: str = ""
    html: str = ""
