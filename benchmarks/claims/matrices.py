"""The claims of the matrices' paper, against `blm-grid`. Differences are in percentage points."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from benchmarks.claims.markdown import interval, table
from benchmarks.claims.rule import Verdict, judge_difference, judge_likeness, mean_interval

BEST_OVER_CHANCE = 84.2 - 100 / 6
UNSTATED_DIFFERENCE = 5.0
MARGIN = 10.0
SETTINGS = ["variant", "beta", "z", "draw"]


@dataclass(frozen=True)
class Claim:
    text: str
    differences: "pd.Series[float]"
    theirs: float | None = UNSTATED_DIFFERENCE
    """None for a claim that there is hardly any difference."""

    def cells(self) -> tuple[str, Verdict]:
        ours = mean_interval(100 * self.differences)
        if self.theirs is None:
            return interval(ours, 1), judge_likeness(ours, MARGIN)
        return interval(ours, 1), judge_difference(ours, self.theirs)


def accuracy_table(released: pd.DataFrame, balanced: pd.DataFrame) -> str:
    sets = {"Released": released, "Balanced": balanced}
    rows = []
    for answers, runs in sets.items():
        for variant in ("basic", "varied", "shuffled"):
            own = runs[runs["variant"] == variant]
            cells = [
                " / ".join(f"{100 * x:.0f}" for x in at_beta.groupby("z")["accuracy"].mean())
                for _, at_beta in own.groupby("beta")
            ]
            rows.append([answers, variant, *cells, _best(own, "blind_"), _best(own, "analogy_")])
    betas = [f"β = {beta}" for beta in sorted(set(released["beta"]))]
    return table(["Answers", "Variant", *betas, "Without the context", "Without training"], rows)


def _best(runs: pd.DataFrame, solvers: str) -> str:
    return f"{100 * runs.filter(regex=f'^{solvers}').mean().max():.0f}"


def bottleneck_table(runs: pd.DataFrame) -> str:
    """The confirming runs of `blm-vib-vs-ff`."""

    def row(split: object, own: pd.DataFrame) -> list[object]:
        models = [100 * accuracy for _, accuracy in own.groupby("model")["accuracy"]]
        scores = [f"{each.mean():.1f} ± {each.std():.1f}" for each in models]
        return [split, *scores, _best(own, "blind_"), _best(own, "analogy_")]

    runs = runs[runs["stage"] == "confirm"]
    rows = [*(row(*each) for each in runs.groupby("split_seed")), row("All", runs)]
    return table(["Split", "Feed-forward", "VIB", "Without the context", "Without training"], rows)


def claims_table(released: pd.DataFrame, balanced: pd.DataFrame) -> str:
    rows = [
        [first.text, len(first.differences), *first.cells(), *second.cells()]
        for first, second in zip(_claims(released), _claims(balanced), strict=True)
    ]
    rows += [[c.text, len(c.differences), *c.cells(), "", ""] for c in _error_claims(released)]
    return table(["Claim", "n", "Released", "Verdict", "Balanced", "Verdict"], rows)


def _claims(runs: pd.DataFrame) -> Iterator[Claim]:
    least, most, plain = runs["z"].min(), runs["z"].max(), runs[runs["beta"] == 1]
    best = plain[(plain["variant"] == "basic") & (plain["z"] == least)]
    worst = runs[(runs["beta"] == 1024) & (runs["z"] == most)]
    others = plain[["accuracy_completive", "accuracy_relative"]].mean(axis=1)
    yield Claim(f"Basic, z = {least}, beats chance", _over_chance(best), BEST_OVER_CHANCE)
    yield Claim("β = 1 beats β = 32", _matched(runs, "beta", 1, 32))
    yield Claim(f"β = 1024, z = {most}, stays near chance", _over_chance(worst), None)
    yield Claim(f"z = {least} beats z = {most}", _matched(plain, "z", least, most))
    yield Claim("Basic is easier than varied", _matched(plain, "variant", "basic", "varied"))
    yield Claim("Varied is easier than shuffled", _matched(plain, "variant", "varied", "shuffled"))
    yield Claim("Main clauses are hardest", others - plain["accuracy_main"])


def _error_claims(runs: pd.DataFrame) -> Iterator[Claim]:
    plain = runs[runs["beta"] == 1]
    lead = plain["error_agreement_error"] - plain[["error_N1_alter", "error_N2_alter"]].mean(axis=1)
    shuffled = plain["variant"] == "shuffled"
    yield Claim("In order, agreement errors lead Alter N1 and N2", lead[~shuffled])
    yield Claim("Shuffled, they trail them", -lead[shuffled])


def _over_chance(runs: pd.DataFrame) -> "pd.Series[float]":
    return runs["accuracy"] - runs["chance"]


def _matched(runs: pd.DataFrame, setting: str, higher: object, lower: object) -> "pd.Series[float]":
    """The differences in accuracy between runs that share their seed and all other settings."""
    others = [name for name in SETTINGS if name != setting]
    accuracy = runs.pivot(index=others, columns=setting, values="accuracy")
    return accuracy[higher] - accuracy[lower]
