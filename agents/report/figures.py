"""The paper's Figure 3, and the lengths of messages."""

import itertools

import numpy as np
import pandas as pd
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D

from agents.report.columns import architectures, gaps, results
from agents.report.paper import MESSAGE_LENGTHS
from analysis import Section, blank_figure

_GREY = "#566271"
_MOST_VECTOR_POINTS = 500


def figure_3(runs: pd.DataFrame) -> Section:
    title = "Figure 3. Word order against role marking"
    columns = ["transitivity_listener", "role_prediction_error", "loss_iid"]
    points = results(runs, columns).dropna()
    if points.empty:
        return Section(title, "No run has all that this figure needs." + gaps(runs, columns))
    figure, axes = blank_figure(6.4, 3.8)
    scale = Normalize(points["loss_iid"].min(), points["loss_iid"].max())
    many = len(points) > _MOST_VECTOR_POINTS
    markers = _markers(points)
    for arch, marker in markers.items():
        x, y, loss = points.loc[points["arch"] == arch, columns].to_numpy().T
        dots = axes.scatter(
            x, y, 16 if many else 46, loss, marker=marker, cmap="viridis", norm=scale
        )
        dots.set(edgecolor=_GREY, linewidth=0.4, rasterized=many)
    axes.set(xlabel="Listener’s transitivity, $T^L$", ylabel="Role prediction error")
    keys = [Line2D([], [], color=_GREY, marker=each, linestyle="") for each in markers.values()]
    figure.legend(keys, markers, loc="outside upper center", ncols=3, frameon=False, fontsize=9)
    bar = figure.colorbar(dots, aspect=30)
    bar.set_label("Test loss", fontsize=9)
    bar.ax.tick_params(labelsize=9)
    return Section(
        title,
        "A language can tell roles apart by word order (to the right) or by marking each phrase "
        "(towards the bottom). Marking lowers the error, but so do phrases that only describe "
        "their entity well, since entities tend to have typical roles.",
        figure=figure,
        caption=f"Each point is one of {len(points):,} kept runs, whatever its concatenability.",
    )


def message_lengths(runs: pd.DataFrame) -> Section:
    title = "Message length"
    hidden = np.arange(1, len(MESSAGE_LENGTHS) + 1)
    columns = [f"message_length_{count}" for count in hidden]
    lengths = results(runs, columns)
    if lengths[columns].isna().all(axis=None):
        return Section(title, gaps(runs, columns))
    figure, axes = blank_figure(5.2, 3.0)
    markers = _markers(lengths)
    for (arch, marker), shift in zip(
        markers.items(), np.linspace(-0.05, 0.05, len(markers)), strict=True
    ):
        own: pd.DataFrame = lengths.loc[lengths["arch"] == arch, columns]
        label = arch if len(own) else None
        axes.errorbar(hidden + shift, own.mean(), own.std(), marker=marker, label=label)
    axes.plot(hidden, MESSAGE_LENGTHS, "x:", color=_GREY, label="The paper")
    axes.set(xticks=hidden, xlabel="Hidden entities", ylabel="Symbols", ylim=(0, None))
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    return Section(
        title,
        "Where symbols cost, a speaker should use more of them when it has more to say.",
        figure=figure,
        caption="Mean ± sd over runs, on the validation events. Lengths leave out eos, so the "
        "paper’s, which pool both architectures, are one less here than in print. Its messages "
        "have at most 8 symbols, and ours at most `max_length`.",
    )


def _markers(runs: pd.DataFrame) -> dict[str, str]:
    return dict(zip(architectures(runs), itertools.cycle("o^sDvP*X")))
