"""The journal's JSON, against what the releases wrote."""

import json
from pathlib import Path

import pytest

from sweep.events import Points, Started, Waiting, from_json, to_json

JOURNALS = sorted(Path(__file__).parent.glob("fixtures/stores/*/store/sweeps/*/journal.jsonl"))


def test_every_released_event_is_written_again_as_it_was():
    lines = [line for journal in JOURNALS for line in journal.read_text().splitlines()[1:]]
    assert len(lines) > 100
    for released in map(json.loads, lines):
        written = json.loads(json.dumps(to_json(from_json(released))))
        for name in released | written:  # an empty one may be left out, or added
            assert (written.get(name) or None) == (released.get(name) or None)


@pytest.mark.parametrize(
    ("event", "written"),
    [
        (Waiting(node_wanted="a node", time=1), {"event": "waiting", "for": "a node", "time": 1}),
        (
            Points(trial="a", time=1, points=[]),
            {"event": "points", "points": [], "trial": "a", "time": 1},
        ),
    ],
)
def test_fields_have_the_names_and_the_order_that_readers_rely_on(event, written):
    assert list(to_json(event).items()) == list(written.items())


def test_a_start_has_every_field_that_the_first_release_asks_for():
    empty = {"node": "", "resumes": False, "code": "", "defaults": {}, "data": None, "versions": ""}
    assert to_json(Started(trial="a", **empty)).keys() >= {*empty, "storage", "trial", "time"}
