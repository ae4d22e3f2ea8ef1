"""What the figures share: titles, legends and the names in them."""

import textwrap
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import blank_panels

GREY = "#566271"


def panels(rows: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """Axes of `width` × `height` inches each, row by row."""
    return blank_panels(rows, columns, columns * width + 0.7, rows * height + 0.7)


def entitle(axes: Axes, title: str, width: int) -> None:
    axes.set_title(literal(textwrap.fill(title, width)), fontsize=9)


def literal(text: str) -> str:
    """Users name their labels and files, and matplotlib would read `$...$` as a formula."""
    return text.replace("$", r"\$")


def add_legend(figure: Figure, drawn: Iterable[Axes], columns: int) -> None:
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in drawn)
    keys = {label: handle for each in pairs for handle, label in each}
    style = {"frameon": False, "fontsize": 8, "columnspacing": 1.2}
    figure.legend(keys.values(), keys, loc="outside upper center", ncols=columns, **style)
