"""How many runs prefer each word order (section 6.2)."""

import itertools

import pandas as pd

from agents.data.events import ROLES
from agents.report import paper
from agents.report.columns import architectures, gaps, results
from agents.report.tables import OURS, THEIRS
from analysis import Section

_AGENTS = {"speaker": "Speaker, Pˢ", "listener": "Listener, Pᴸ"}


def order_counts(runs: pd.DataFrame) -> Section:
    title = "Preferred word order"
    columns = [f"order_{agent}" for agent in _AGENTS]
    if runs.reindex(columns=columns).isna().all(axis=None):
        return Section(title, gaps(runs, columns))
    orders = [*map(" ".join, itertools.permutations(ROLES)), "cyclic", "undecided"]
    found = runs.reindex(columns=["arch", *columns]).astype(object)
    found[columns] = found[columns].fillna("undecided")
    counts = {
        (heading, arch): found.loc[found["arch"] == arch, f"order_{agent}"].value_counts()
        for agent, heading in _AGENTS.items()
        for arch in architectures(found)
    }
    return Section(
        title,
        "For each pair of roles, an agent prefers the order of phrases that it scores better more "
        "often. The table counts the runs by the ranking that their three preferences make.",
        pd.DataFrame({key: count.reindex(orders, fill_value=0) for key, count in counts.items()}),
        caption="Cyclic preferences make no ranking. A run is undecided if some pair of roles is "
        "tied or has no sentence with two phrases, or if it has not been measured.",
    )


def order_agreement(runs: pd.DataFrame) -> Section:
    title = "Consistency of word order"
    concatenability = [f"concatenability_{agent}" for agent in _AGENTS]
    transitive = [f"order_transitive_{agent}" for agent in _AGENTS]
    columns = [*concatenability, *transitive, "order_agreement"]
    found = results(runs, columns)
    if found[columns].isna().all().any():
        return Section(title, gaps(runs, columns))
    above = found[(found[concatenability] > found[concatenability].median()).all(axis=1)]
    decided = found[transitive]
    rows = {
        "Runs kept": (len(runs), paper.RUNS_KEPT),
        "Above the median in both Cᴸ and Cˢ": (len(above), f"{paper.RUNS_ABOVE_BOTH_MEDIANS} †"),
        "Of these, speaker and listener agree": (
            f"{above['order_agreement'].sum():.0f} of {above['order_agreement'].count()} decided",
            f"{paper.RUNS_THAT_AGREE} †",
        ),
        "Transitive preferences, in all kept runs": (
            f"{decided.sum().sum():.0f} of {decided.count().sum()}",
            "100% †",
        ),
    }
    return Section(
        title,
        "Word order means most where sentences are close to joined phrases.",
        pd.DataFrame.from_dict(rows, orient="index", columns=[OURS, THEIRS]),
        caption=f"† Not the same quantity as ours: {paper.DIFFERENCES['†']}.",
    )
