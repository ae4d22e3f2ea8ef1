import gzip
import io
import tarfile
from collections import Counter

import pytest

import analysis
from agents.data import corpus
from agents.data.datapoints import make_datapoints, make_splits, shuffled_batches
from agents.data.events import Event, split_events
from agents.data.protoroles import parse_corpus
from sweep.study import InputError

ARGUMENTS = {
    ("s1", 2, "give.01", 0, "0:1"): (5, True),
    ("s1", 2, "give.01", 1, "3:1"): (3, True),
    ("s1", 2, "give.01", 2, "5:1"): (2, True),
    ("s1", 2, "give.01", 3, "7:1"): (5, True),  # Not one of the three roles.
    ("s1", 9, "see.01", 0, "0:1"): (5, True),  # One role in two places.
    ("s1", 9, "see.01", 0, "8:1"): (5, True),
    ("s1", 9, "see.01", 1, "10:1"): (4, True),
    ("s2", 1, "be.01", 0, "0:1"): (5, False),  # Nothing applies in the whole event.
    ("s3", 1, "see.01", 0, "0:1"): (1, True),
    ("s3", 1, "see.01", 1, "2:1"): (3, False),
}


def entity(first):
    return (first,) + (0,) * 17


EVENTS = [
    Event("s1:2", "give.01", (entity(3), entity(2), entity(1))),
    Event("s1:9", "see.01", (None, entity(3), None)),
    Event("s3:1", "see.01", (entity(1), entity(0), None)),
]


@pytest.fixture
def table(corpus_rows):
    return "".join(corpus_rows(ARGUMENTS)).encode()


def tar(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def assert_published_shape(events):
    relations = {event.relation for event in events}
    assert (len(events), len(relations)) == (5145, 1639)
    data = make_datapoints(events, dict.fromkeys(relations, 0))
    assert Counter(data.hidden.sum(0).tolist()) == {1: 9216, 2: 4576, 3: 505}


@pytest.mark.usefixtures("real_corpus")
def test_the_real_corpus_has_the_known_counts():
    events = corpus.read("protoroles")
    assert_published_shape(events)
    assert len({entity for event in events for entity in event.entities if entity}) == 2910


def test_the_generated_corpus_has_the_real_ones_shape():
    assert_published_shape(corpus.read("synthetic"))


def test_rows_become_events(table):
    assert parse_corpus(table, "c") == EVENTS


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda t: gzip.compress(tar({"b.tsv": t}))[:-30], "truncated or damaged"),
        (lambda t: gzip.compress(t)[:-8] + bytes(8), "truncated or damaged"),
        (lambda t: tar({"b.tsv": t})[:2000], "truncated or damaged"),
        (lambda t: tar({"README": t}), "holds 0 .tsv or .csv"),
        (lambda t: tar({"a.tsv": t, "b.csv": t}), "holds 2 .tsv or .csv"),
        (lambda t: b"".join(t.splitlines(True)[:51]), "5 properties, not 18.*truncated"),
        (lambda t: b"".join(t.splitlines(True)[:-1]), "line 11: .*no row for property_00"),
        (lambda t: t[:-2], "line 181: Applicable is 'Fals'"),
        (lambda t: t.replace(b"\t4\tTrue", b"\t7\tTrue"), "line 178: Response is '7'"),
        (lambda t: t.replace(b"\t4\tTrue", b"\t4.5\tTrue"), "line 178: .*not a whole number"),
        (lambda t: t.replace(b"give.01", b"", 1), "line 2: Roleset is empty"),
        (lambda t: t.replace(b"give.01", b"take.01", 1), "line 3: Roleset is 'give.01', but"),
        (lambda t: t + t.splitlines()[-1].replace(b"False", b"True"), "line 182: an earlier row"),
        (lambda t: t.replace(b"True", b"False"), "no event has an applicable property"),
        (lambda t: t.replace(b"Roleset", b"Verb"), "Roleset"),
        (lambda t: b"", ""),
    ],
)
def test_a_damaged_corpus_is_refused_with_its_name_and_the_cause(table, damage, cause):
    with pytest.raises((InputError, analysis.InputError), match=f"(?s)mine.tsv.*{cause}"):
        parse_corpus(damage(table), "mine.tsv")


def test_an_archive_that_unpacks_to_too_much_is_refused(table, monkeypatch):
    monkeypatch.setattr("agents.data.archive._MAX_BYTES", len(table) - 1)
    with pytest.raises(InputError, match="unpacks to more than"):
        parse_corpus(gzip.compress(table), "c")


def test_each_subset_of_an_events_entities_is_hidden_once():
    data = make_datapoints(EVENTS[1:], {"see.01": 7})
    found = zip(data.event.tolist(), data.hidden.T.int().tolist(), strict=True)
    assert sorted(found) == [(0, [0, 1, 0]), (1, [0, 1, 0]), (1, [1, 0, 0]), (1, [1, 1, 0])]
    assert data.present.T.int().tolist() == [[0, 1, 0]] + [[1, 1, 0]] * 3
    assert data.features[:, 0].T.tolist() == [[0, 3, 0]] + [[1, 0, 0]] * 3
    assert data.relation.tolist() == [7] * 4


def test_the_split_is_by_event_and_depends_only_on_its_seed():
    events = [Event(str(n), "r", (entity(1), entity(2), None)) for n in range(100)]
    parts = split_events(events, (0.6, 0.1, 0.3), seed=0)
    assert [len(part) for part in parts] == [60, 10, 30]
    assert {event for part in parts for event in part} == set(events)
    assert split_events(events, (0.6, 0.1, 0.3), seed=0) == parts
    assert split_events(events, (0.6, 0.1, 0.3), seed=1) != parts
    splits = make_splits(events, (0.6, 0.1, 0.3), seed=0)
    assert (splits.train.size, splits.validation.size, splits.test.size) == (180, 30, 90)


@pytest.mark.parametrize(("size", "expected"), [(16, [16, 16, 16]), (128, [50])])
def test_an_epoch_has_equal_batches_and_no_repeats(size, expected):
    events = [Event(str(n), "r", (entity(1), None, None)) for n in range(50)]
    batches = list(shuffled_batches(make_datapoints(events, {"r": 0}), size))
    assert [batch.size for batch in batches] == expected
    seen = [event for batch in batches for event in batch.event.tolist()]
    assert len(set(seen)) == len(seen)
    assert seen != sorted(seen)
