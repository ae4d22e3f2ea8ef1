"""Strategies for the ways in which the studies' files get saved, and get damaged."""

import csv
import io

from hypothesis import strategies as st

WORDS = st.text("abcXYZéèàçœß", min_size=1, max_size=6)
"""All of these letters are in Windows-1252."""

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


@st.composite
def saved_text(draw, text):
    ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    return text.replace("\n", ending).encode(draw(st.sampled_from(_ENCODINGS)))


@st.composite
def saved_table(draw, header, rows):
    """With the columns in any order and case, any separator, a title, padding and empty rows."""
    order = draw(st.permutations(range(len(header))))
    case = draw(st.sampled_from([str, str.lower, str.upper]))
    padding = draw(st.sampled_from(["", " "]))
    lines = [[f"{row[at]}{padding}" for at in order] for row in [[*map(case, header)], *rows]]
    lines.insert(draw(st.integers(1, len(lines))), draw(st.sampled_from([[], [""] * len(header)])))
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=draw(st.sampled_from(",;\t|")),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        lineterminator="\n",
    ).writerows(draw(st.sampled_from([[], [["My data"], []]])) + lines)
    return draw(saved_text(text.getvalue()))


@st.composite
def damaged(draw, content):
    """Cut off, or with a few bytes replaced, added or lost."""
    # Hypothesis's own integers favour the start of a file.
    start = draw(st.randoms(use_true_random=True)).randrange(len(content))
    if draw(st.booleans()):
        return content[:start]
    new = draw(st.binary(max_size=3) | st.sampled_from([bytes([c]) for c in b"\"',\t\n:[{&*!-<0"]))
    return content[:start] + new + content[start + draw(st.integers(0, 12)) :]
