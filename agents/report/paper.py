"""What Bosc and Vincent (2022) report, and how they compare each measure."""

from typing import NamedTuple

ARCHS = ("FA", "OC")

DIFFERENCES = {
    "†": "the authors’ code keeps empty phrases, drops those of one symbol, and merges events "
    "with equal features",
    "‡": "the authors’ code fits the classifier on all messages, not on phrases alone",
    "§": "the authors’ code leaves AGENT entities out of the set’s pool and shifts roles by one",
}
"""Marks for the paper's values that are not the quantity that we compute."""

MESSAGE_LENGTHS = (3.19, 4.24, 4.89)
"""On D1, D2 and D3. The paper counts eos, so it prints one more."""

RUNS_KEPT, RUNS_ABOVE_BOTH_MEDIANS, RUNS_THAT_AGREE = 100, 29, 23


class Measure(NamedTuple):
    column: str
    label: str
    controls: tuple[str, ...] = ()
    published: tuple[str, str] | None = None  # for FA and OC, as printed
    mark: str = ""
    above_median: str | None = None


class Table(NamedTuple):
    title: str
    text: str
    measures: tuple[Measure, ...]


_H1, _H2, _H3 = ("entropy_1",), ("entropy_2",), ("entropy_3",)
_CL, _CS = "concatenability_listener", "concatenability_speaker"

# fmt: off
TABLES = (
    Table(
        "Table 1. Reconstruction loss",
        "The listener’s loss on the test events, in nats. Lower is better. Out of distribution, "
        "entities, roles and relations are combined at random.",
        (
            Measure("loss_iid_1", "In distribution, 1 hidden", _H1, ("6.5 ± 1.6", "6.2 ± 1.9")),
            Measure("loss_iid_2", "In distribution, 2 hidden", _H2, ("16 ± 3.6", "14 ± 3.7***")),
            Measure("loss_iid_3", "In distribution, 3 hidden", _H3, ("28 ± 5.4", "25 ± 5.6**")),
            Measure("loss_ood_1", "Out of distribution, 1 hidden", _H1,
                    ("8.9 ± 2.1", "8.3 ± 2.4"), "§"),
            Measure("loss_ood_2", "Out of distribution, 2 hidden", _H2,
                    ("24 ± 3.9", "21 ± 4.6**"), "§"),
            Measure("loss_ood_3", "Out of distribution, 3 hidden", _H3,
                    ("41 ± 5.5", "39 ± 5.9"), "§"),
        ),
    ),
    Table(
        "Table 2. Concatenability",
        "How well two phrases, each about one entity, serve as a sentence about both when they "
        "are joined. At 0 they do as well as the sentence that the speaker sent.",
        (
            Measure(_CL, "Listener, Cᴸ", _H1 + _H2, ("-6.1 ± 3.8", "-3.2 ± 2.4***"), "†"),
            Measure(_CS, "Speaker, Cˢ", _H1 + _H2, ("-29 ± 13", "-26 ± 15"), "†"),
        ),
    ),
    Table(
        "Table 3. Transitivity and role prediction",
        "Transitivity is high when the order of two phrases matters, and is compared on the runs "
        "above the median concatenability. The role prediction error is low when a phrase shows "
        "its role, as a case marking would. A low error does not prove marking: the entity that "
        "a phrase describes hints at its role too.",
        (
            Measure("transitivity_listener", "Listener’s transitivity, Tᴸ", _H1 + _H2,
                    ("3.4 ± 3.2", "11 ± 10*"), "†", _CL),
            Measure("transitivity_speaker", "Speaker’s transitivity, Tˢ", _H1 + _H2,
                    ("10 ± 9", "15 ± 12"), "†", _CS),
            Measure("role_prediction_error", "Role prediction error, RPE", _H1,
                    ("0.48 ± 0.18", "0.52 ± 0.12***"), "‡"),
        ),
    ),
    Table(
        "Measures beyond the paper",
        "The first four describe the phrases, the messages about one entity.",
        (
            Measure("topographic_similarity", "Topographic similarity"),
            Measure("positional_disentanglement", "Positional disentanglement"),
            Measure("bag_of_symbols_disentanglement", "Bag-of-symbols disentanglement"),
            Measure("empty_phrases", "Share of empty phrases"),
            Measure("vocabulary_used", "Symbols in use"),
        ),
    ),
)
# fmt: on
