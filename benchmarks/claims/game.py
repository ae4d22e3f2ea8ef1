"""The claims of Bosc and Vincent (2022), against a paired sweep of the game."""

from collections.abc import Iterator

import pandas as pd

from agents.report import paper
from analysis import Analysis, format_mean, power
from benchmarks.claims.markdown import interval, number, table
from benchmarks.claims.rule import (
    Interval,
    Verdict,
    judge_difference,
    judge_likeness,
    mean_interval,
    share_interval,
)

MEASURES = {m.column: m for t in paper.TABLES for m in t.measures if m.published}
RPE_MARGIN = 0.075
AGENTS = ("speaker", "listener")


def published_means(column: str) -> tuple[float, float]:
    """Of FA and OC."""
    fa, oc = (float(cell.split()[0]) for cell in MEASURES[column].published or ())
    return fa, oc


def runs_table(result: Analysis) -> str:
    def share(part: "pd.Series[bool]") -> str:
        return f"{part.sum()} ({part.mean():.0%})"

    def column(arch: str) -> list[object]:
        runs = result.runs[result.runs["arch"] == arch]
        done = runs[runs["status"] == "finished"]
        return [
            len(runs),
            (runs["status"] == "failed").sum(),
            len(done),
            share(done["trial"].isin(result.kept["trial"])),
            share(cut_short(done)),
            share(done["best_epoch"] == done["max_epochs"]),
        ]

    names = ["Planned", "Failed", "Finished", "Inside the length filter"]
    names += ["Cut short by `max_epochs`", "At their best in the last epoch"]
    return table(["Runs", *paper.ARCHS], zip(names, *map(column, paper.ARCHS), strict=True))


def cut_short(runs: pd.DataFrame) -> "pd.Series[bool]":
    """A run that ends for want of patience has gone that many validations without gain."""
    return runs["epochs"] - runs["best_epoch"] < runs["patience"] * runs["validate_every"]


def arms_table(result: Analysis) -> str:
    header = ["Measure", "FA / OC runs", "FA", "OC", "OC − FA"]
    header += ["Paper’s FA / OC", "Its difference", "Power", "Verdict"]
    return table(header, (_arms_row(result, column) for column in MEASURES))


def _arms_row(result: Analysis, column: str) -> list[object]:
    measure, effect = MEASURES[column], result.effects.set_index("outcome").loc[column].to_dict()
    arms = [result.samples[column][arch] for arch in paper.ARCHS]
    fa, oc = published_means(column)
    stars = r"\*" * "".join(measure.published or ()).count("*")
    printed = [f"{fa:g} / {oc:g}{stars}", f"{oc - fa:.2g} {measure.mark}"]
    theirs = [cell.replace("-", "−").strip() for cell in printed]
    means = [format_mean(arm).replace("-", "−") if len(arm) else "" for arm in arms]
    start = [measure.label, " / ".join(str(len(arm)) for arm in arms), *means]
    if pd.isna(effect["estimate"]):
        return [*start, "", *theirs, "", Verdict.TOO_FEW]
    test = "" if effect["test"] == "HC3" else "_paired"
    test = test if pd.isna(effect.get("ci_low_repeated")) else "_repeated"
    ours = Interval(effect["estimate"], effect[f"ci_low{test}"], effect[f"ci_high{test}"])
    if column == "role_prediction_error":
        digits, sought, verdict = 3, RPE_MARGIN, judge_likeness(ours, RPE_MARGIN)
    else:
        digits, sought, verdict = 2, oc - fa, judge_difference(ours, oc - fa)
    chance = power(result, sought, outcome=column).table["power_now"].item()
    return [*start, interval(ours, digits), *theirs, f"{chance:.0%}", verdict]


def language_table(result: Analysis) -> str:
    rows = [*_differences(result.kept), *_word_order(result.kept)]
    return table(["Claim", "Ours", "Paper", "Verdict"], rows)


def _differences(kept: pd.DataFrame) -> Iterator[list[object]]:
    def row(claim: str, higher: str, lower: str, theirs: float) -> list[object]:
        ours = mean_interval((kept[higher] - kept[lower]).groupby(kept["draw"]).mean())
        return [claim, interval(ours, 2), number(theirs, 2), judge_difference(ours, theirs)]

    for k in (1, 2):
        claim = f"Messages gain symbols from {k} to {k + 1} hidden"
        theirs = paper.MESSAGE_LENGTHS[k] - paper.MESSAGE_LENGTHS[k - 1]
        yield row(claim, f"message_length_{k + 1}", f"message_length_{k}", theirs)
    theirs = (sum(published_means("loss_ood_2")) - sum(published_means("loss_iid_2"))) / 2
    yield row(
        "The loss with 2 hidden rises out of distribution", "loss_ood_2", "loss_iid_2", theirs
    )


def _word_order(kept: pd.DataFrame) -> Iterator[list[object]]:
    concatenability = kept[[f"concatenability_{agent}" for agent in AGENTS]]
    above = kept[(concatenability > concatenability.median()).all(axis=1)]
    same, decided = int(above["order_agreement"].sum()), int(above["order_agreement"].count())
    ours = share_interval(same, decided)
    yield [
        "Above the medians of Cᴸ and Cˢ, the two agents mostly share an order",
        f"{same} of {decided}: {interval(ours, 2)}",
        f"{paper.RUNS_THAT_AGREE} of {paper.RUNS_ABOVE_BOTH_MEDIANS} †",
        judge_difference(ours, paper.RUNS_THAT_AGREE / paper.RUNS_ABOVE_BOTH_MEDIANS, null=0.5),
    ]
    transitive = above[[f"order_transitive_{agent}" for agent in AGENTS]].melt()["value"].dropna()
    yield [
        "There, every preference is transitive",
        f"{transitive.sum():.0f} of {len(transitive)}",
        "All †",
        Verdict.AGREES if transitive.all() else Verdict.DISAGREES,
    ]
