"""Every effect with its interval, on one scale."""

from typing import NamedTuple

from matplotlib.figure import Figure

from analysis.comparing.regression import ALPHA, Effect
from analysis.estimators.sizes import pooled_sd
from analysis.presenting.display import effect_cells, name_of, tested
from analysis.report.plots.style import FONT_SIZE, INK, RULE, arm_colour, blank_figure, wrapped
from analysis.result import Analysis

_MOST_ROWS = 80
_WIDEST_MARGIN = 4


class _Row(NamedTuple):
    name: str
    colour: str
    effect: Effect
    sd: float


def forest_plot(result: Analysis) -> Figure | None:
    """Outcomes have different units, so each effect is drawn as Cohen's d.

    None if there is no effect to draw, or too many to read.
    """
    rows = _rows(result)
    if not 0 < len(rows) <= _MOST_ROWS:
        return None
    figure, axes = blank_figure(8.6, 0.75 + 0.3 * len(rows))
    axes.axvline(0, color=RULE, lw=1)
    for place, (_, colour, effect, sd) in enumerate(rows):
        axes.plot([effect.ci_low / sd, effect.ci_high / sd], [place, place], color=colour, lw=1.6)
        fill = colour if effect.p < ALPHA else "white"
        axes.plot(effect.estimate / sd, place, "o", color=colour, markerfacecolor=fill)
    # An interval from very few runs may leave the frame, rather than squeeze all the others.
    largest = max(abs(row.effect.estimate) / row.sd for row in rows)
    reach = min(max(map(abs, axes.get_xlim())), largest + _WIDEST_MARGIN)
    axes.set(xlim=(-reach, reach), ylim=(len(rows) - 0.4, -0.6))
    axes.set_yticks(range(len(rows)), [row.name for row in rows], parse_math=False)
    baseline = wrapped(result._inputs.spoken(result.arms[0]), 30)
    axes.set_xlabel(f"Difference from {baseline}, in standard deviations", parse_math=False)
    axes.grid(axis="y", color=RULE, alpha=0.2)
    axes.tick_params(left=False)
    axes.spines["left"].set_visible(False)

    margin = axes.secondary_yaxis("right")
    margin.set_yticks(range(len(rows)), [" ".join(effect_cells(row.effect)[:2]) for row in rows])
    margin.tick_params(right=False, labelsize=FONT_SIZE, labelcolor=INK)
    margin.spines["right"].set_visible(False)
    return figure


def _rows(result: Analysis) -> list[_Row]:
    colours = {arm: arm_colour(place) for place, arm in enumerate(result.arms)}
    rows = []
    for name, arm, effect in tested(result):
        samples = result.samples[name]
        if (sd := pooled_sd(samples[arm], samples[result.arms[0]])) > 0:
            rows.append(_Row(wrapped(name_of(result, name, arm), 48), colours[arm], effect, sd))
    return rows
