"""Properties of the readers of corpora and of kept messages."""

import bz2
import gzip
import io
import lzma
import tarfile
import unicodedata
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import analysis
from agents.data.events import Event
from agents.data.protoroles import parse_corpus
from agents.message_file import MESSAGES, Utterance, read_utterances, write_utterances
from agents.report.browser import message_browser
from sweep.study import InputError
from tests.saving import WORDS, damaged, saved_table

HEADER = "Sentence.ID Pred.Token Roleset Arg Arg.Pos Property Response Applicable".split()  # noqa: SIM905
TRUTHS = [("True", "False"), ("TRUE", "FALSE"), ("VRAI", "FAUX"), ("1.0", "0.0"), ("yes", "no")]
EVENTS = [Event("é:4", "brûler", ((3, 2, 1) * 6, None, (0, 1) * 9))]


def tarred(table):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, data in {"a/._b.tsv": b"\0", "a/README": b"", "a/b.tsv": table}.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def zipped(table):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in {"__MACOSX/._b.CSV": b"\0", "b.CSV": table}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


WITH_CHECKSUMS = {
    "gz": lambda table: gzip.compress(table, mtime=0),
    "bz2": bz2.compress,
    "xz": lambda table: lzma.compress(table, preset=0),
    "tar.gz": lambda table: gzip.compress(tarred(table), mtime=0),
    "zip": zipped,
}
PACKINGS = {"bare": bytes, "tar": tarred, **WITH_CHECKSUMS}


def rows_of(events, truths=TRUTHS[0], number=str):
    for event in events:
        for arg, entity in enumerate(event.entities):
            for at, value in enumerate(entity or ()):
                about = *event.name.split(":"), event.relation, number(arg), f"{arg}:1", f"p{at:02}"
                yield *about, ("", number(1), number(3), number(5))[value], truths[not value]


def table_of(events):
    return "".join("\t".join(row) + "\n" for row in [HEADER, *rows_of(events)]).encode()


@st.composite
def corpora(draw):
    entities = st.tuples(st.integers(1, 3), *[st.integers(0, 3)] * 17)
    roles = st.tuples(*[st.none() | entities] * 3).filter(any)
    sentences = sorted(draw(st.sets(WORDS, min_size=1, max_size=2)))
    return [Event(f"{sentence}:7", draw(WORDS), draw(roles)) for sentence in sentences]


@settings(max_examples=40)
@given(corpora(), st.sampled_from(TRUTHS), st.sampled_from(["{}", "{}.0", "{},00"]), st.data())
def test_a_corpus_reads_the_same_however_it_was_saved(events, truths, number, data):
    rows = list(rows_of(events, truths, number.format))
    data.draw(st.randoms(use_true_random=True)).shuffle(rows)
    pack = PACKINGS[data.draw(st.sampled_from(list(PACKINGS)))]
    assert parse_corpus(pack(data.draw(saved_table(HEADER, rows))), "c") == events


def test_an_accent_is_the_same_in_either_spelling():
    lines = table_of(EVENTS).decode().splitlines(keepends=True)
    lines[1::2] = [unicodedata.normalize("NFD", line) for line in lines[1::2]]
    assert parse_corpus("".join(lines).encode(), "c") == EVENTS


@pytest.mark.parametrize("packing", PACKINGS)
@settings(max_examples=40)
@given(data=st.data())
def test_a_damaged_corpus_is_refused_by_name_and_a_checksum_lets_no_change_through(packing, data):
    content = data.draw(damaged(PACKINGS[packing](table_of(EVENTS))))
    try:
        events = parse_corpus(content, "mine")
    except (InputError, analysis.InputError) as error:
        assert str(error).startswith("mine")  # noqa: PT017
    else:
        assert events == EVENTS or packing not in WITH_CHECKSUMS


@settings(max_examples=30)
@given(
    st.builds("{}{}".format, st.sampled_from(["", *'=+-@,"']), WORDS), st.sampled_from(["", "3 1"])
)
def test_kept_messages_read_back_as_they_were(tmp_path_factory, relation, message):
    path = tmp_path_factory.getbasetemp() / MESSAGES
    said = Utterance("e", relation, "AGENT", "3", "AGENT", message, "0.5000")
    write_utterances(path, [said])
    (read,) = read_utterances(path)
    assert read._replace(relation=read.relation_name) == said


KEPT = (
    b"event,relation,present,entities,hidden,message,loss\r\n"
    b"e,'=give,AGENT MISC,3 8,AGENT,1 2,0.1\r\n"
    b"e,'=give,AGENT MISC,3 8,MISC,4,0.2\r\n"
    b"e,'=give,AGENT MISC,3 8,AGENT MISC,1 2 4,0.3\r\n"
)


@settings(max_examples=30)
@given(st.just(KEPT) | damaged(KEPT))
def test_damaged_messages_cost_the_report_no_more_than_their_run(tmp_path_factory, content):
    folder = tmp_path_factory.getbasetemp()
    (folder / MESSAGES).write_bytes(content)
    section = message_browser(pd.DataFrame({"trial": ["a"], "arch": "OC"}), lambda _: folder)
    assert section is None or section.html
    assert content != KEPT or '"=give"' in section.html
