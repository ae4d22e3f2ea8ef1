"""The look that every figure of the report shares."""

import math
import textwrap
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
INK = "#1d2733"
RULE = "#aab3be"
FONT_SIZE = 9
TEXT = {"fontsize": FONT_SIZE, "color": INK, "parse_math": False}
SMALL_TEXT = TEXT | {"fontsize": FONT_SIZE - 1}
_SMALL = 3.1  # inches


def blank_figure(width: float = 6.0, height: float = 3.4) -> tuple[Figure, Axes]:
    """A figure in the report's style, of a size in inches, and its one set of axes.

    What is drawn on them takes the arms' colours in turn, the baseline's first.
    """
    figure, [axes] = blank_panels(1, 1, width, height)
    return figure, axes


def blank_panels(
    rows: int, columns: int, width: float = 6.0, height: float = 3.4
) -> tuple[Figure, list[Axes]]:
    """As `blank_figure`, with a grid of axes, row by row. The size is that of the whole figure."""
    figure = Figure(figsize=(width, height), layout="constrained")
    places = range(1, rows * columns + 1)
    return figure, [_styled(figure.add_subplot(rows, columns, place)) for place in places]


def placed_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """At a place in inches, which spares the cost of a layout, and with no ticks across."""
    across, up = figure.get_size_inches()
    axes = figure.add_axes((left / across, bottom / up, width / across, height / up))
    axes.xaxis.set_visible(False)
    axes.locator_params(axis="y", nbins=4)
    return _styled(axes)


def _styled(axes: Axes) -> Axes:
    axes.set_prop_cycle(color=COLOURS)
    axes.tick_params(which="both", labelsize=FONT_SIZE, labelcolor=INK, color=RULE)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["bottom", "left"]].set_color(RULE)
    for axis in (axes.xaxis, axes.yaxis):
        for text in (axis.label, axis.get_offset_text()):
            text.set(fontsize=FONT_SIZE, color=INK)
    return axes


def small_panel(title: str, height: float, left: float | None = None) -> tuple[Figure, Axes]:
    """One of several figures that stand three to a row. A `left` margin spares it a layout."""
    title = wrapped(title, 36)
    if left is None:
        figure, axes = blank_figure(_SMALL, height)
    else:
        figure, top = Figure(figsize=(_SMALL, height)), 0.28 + 0.16 * title.count("\n")
        axes = placed_axes(figure, left, 0.38, _SMALL - left - 0.2, height - top - 0.38)
        axes.xaxis.set_visible(True)
    # Not bold: embedding a second font in the PDF would take half as long again as the figure.
    style = TEXT | {"fontsize": FONT_SIZE + 1}
    figure.suptitle(title, x=0.02, ha="left", **style)
    axes.locator_params(nbins=4)
    return figure, axes


def titled_panels(titles: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """Up to three to a row, at fixed places, since a layout takes as long as the drawing."""
    columns, rows = min(len(titles), 3), -(-len(titles) // 3)
    width, height = (3.0, 2.4) if columns == 3 else (6 / columns, 2.8)
    figure, panels = Figure(figsize=(columns * width, rows * height)), []
    for place, title in enumerate(titles):
        left, bottom = place % 3 * width + 0.7, (rows - 1 - place // 3) * height + 0.45
        axes = placed_axes(figure, left, bottom, width - 0.85, height - 0.85)
        axes.xaxis.set_visible(True)
        axes.set_title(wrapped(title, round(width * 10.5)), TEXT, loc="left", y=1)
        panels.append(axes)
    return figure, panels


def name_lines(axes: Axes, lines: Mapping[str, Line2D]) -> None:
    """In the figure's first panel alone, since the colours are the same in all."""
    if axes is not axes.figure.axes[0]:
        return
    names = [wrapped(name, 14) for name in lines]
    legend = axes.legend(
        lines.values(), names, loc="best", frameon=False, fontsize=FONT_SIZE - 1, handlelength=1
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def arm_colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def wrapped(name: str, width: int) -> str:
    """A name on at most two lines. Its middle gives way, since names often differ at the end.

    >>> wrapped("loss_of_the_listener_2", 8).splitlines()
    ['loss_of_', '…tener_2']
    """
    # Control characters would make an SVG file invalid.
    name = "".join(char if char.isprintable() else " " for char in name)
    lines = textwrap.wrap(name, width)
    return "\n".join(lines if len(lines) <= 2 else [lines[0], f"…{name[1 - width :]}"])


def drawable_unit(size: float) -> float:
    """What to divide values by: ticks overflow on the largest floats and zero the smallest."""
    unit = 10.0 ** max(math.floor(math.log10(size)), -300) if size else 1
    return 1 if 1e-30 < unit < 1e30 else unit


def unit_label(unit: float) -> str:
    return "" if unit == 1 else f"× {unit:.0e}"
