"""From a program's bytes to curves and results."""

import io
import json
import math
import tracemalloc
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tqdm import tqdm

from sweep.capture.printed import Reader
from sweep.capture.records import MAX_NAMES
from sweep.capture.streams import MAX_LINE, Stream


def read(*chunks, said=None):
    curves, log = defaultdict(list), io.BytesIO()

    def add(step, values):
        for name, value in values.items():
            curves[name].append((step, value))

    def send(kind, *content):
        if kind == "warning" and said is not None:
            said.extend(content)

    reader = Reader((), {}, (), send, add)
    stream = Stream(log.write, reader.read)
    for chunk in (*filter(None, chunks), b""):
        stream.receive(chunk)
    reader.finish()
    assert log.getvalue() == b"".join(chunks)
    return dict(curves), reader.results


def test_each_json_object_is_a_point_and_the_last_values_are_the_results():
    curves, results = read(
        b'starting {"loss": 9}\n[1, 2]\n{"loss": 0.5, "acc": 1}\n{broken\n',
        b'{"loss": 0.25, "best": "b", "done": true, "sizes": [1], "gap": null}',
    )
    assert curves == {"loss": [(0, 0.5), (1, 0.25)], "acc": [(0, 1)]}
    assert results == {"loss": 0.25, "acc": 1, "best": "b", "done": True, "sizes": [1], "gap": None}


@pytest.mark.parametrize(
    ("keys", "steps"),
    [
        (['"epoch": 1,', '"epoch": 5.0,'], [1, 5]),
        (['"epoch": 1, "step": 100,', '"epoch": 1, "step": 200,'], [100, 200]),
        (['"epoch": 1,', '"epoch": 1,', '"epoch": 2,'], [1, 2, 3]),
        (['"step": 50,', "", '"step": 0,'], [50, 51, 52]),
        (['"epoch": 0.5,', '"step": "two",', '"step": NaN,', '"step": 1e30,'], [0, 1, 2, 3]),
    ],
)
def test_a_point_takes_the_lines_step_or_else_the_next(keys, steps):
    curves, _ = read(*(f'{{{key} "loss": 1}}\n'.encode() for key in keys))
    assert [step for step, _ in curves["loss"]] == steps


@pytest.mark.parametrize(
    "output",
    [
        b'{"loss": 2.0, "acc": 0.25, "mode": "train", "epoch": 1}\n'
        b'{"loss": 3.0, "acc": 0.5, "mode": "test", "epoch": 1}\n',
        b"train: epoch 1, loss 2.0, acc=0.25, loss=2.0\ntest: epoch 1, loss 3.0, acc=0.5, loss=3.0",
        b'{"epoch": 1, "train": {"loss": 2, "acc": 0.25}, "test": {"loss": 3, "acc": 0.5}}',
    ],
    ids=["EGG's JSON", "EGG's text", "nested"],
)
def test_train_and_test_get_separate_curves(output):
    expected = {"train/loss": 2, "train/acc": 0.25, "test/loss": 3, "test/acc": 0.5}
    curves, results = read(output)
    assert curves == {name: [(1, value)] for name, value in expected.items()}
    assert results == expected | {"epoch": 1}


@pytest.mark.parametrize("total", [3, None])
def test_a_line_printed_after_a_progress_bar_on_the_same_stream_is_read(total):
    out = io.StringIO()
    for epoch in tqdm(iter(range(3)), "Epoch [a]", total, file=out, mininterval=0, postfix="v=1"):
        print(f'{{"loss": {epoch}, "note": "[00:01, x] {{"}}', file=out)
    print('[12:00:01,123] {"loss": 9}', file=out)
    assert read(out.getvalue().encode())[0] == {"loss": [(0, 0), (1, 1), (2, 2)]}


def test_several_test_sets_do_not_overwrite_each_other():
    splits = [b"Train", b"test_iid", b"test-ood", b"dev2", b"testimony"]
    _, results = read(*(b'{"split": "%b", "a": %d}\n' % (s, n) for n, s in enumerate(splits)))
    named = {"Train/a": 0, "test_iid/a": 1, "test-ood/a": 2, "dev2/a": 3}
    assert results == named | {"split": "testimony", "a": 4}


def test_an_echoed_parameter_called_mode_renames_nothing():
    assert read(b'{"mode": "gs", "acc": 1}')[1] == {"mode": "gs", "acc": 1}


@pytest.mark.parametrize("spelling", [b"NaN", b"nan", b"-nan"])
def test_a_diverged_run_does_not_end_on_its_last_sound_value(spelling):
    _, results = read(b'{"loss": 1}\n{"loss": %b, "low": -inf, "note": "a \\" nan"}' % spelling)
    assert math.isnan(results["loss"])
    assert (results["low"], results["note"]) == (-math.inf, 'a " nan')


@given(st.lists(st.integers(0, 130)))
def test_noise_and_the_cuts_between_chunks_change_nothing(cuts):
    output = (
        b'\xef\xbb\xbf{"a": 1}\r\n\xff\xfe\x00\n 10%|\xe2\x96\x88\r\x1b[2K{"a": 2}\r'
        b'  {"a": 3, "caf\xc3\xa9": "\xff", "half": "\\ud83d", "huge": 1' + b"0" * 400 + b"}"
    )
    places = sorted([0, *cuts, len(output)])
    curves, results = read(*(output[a:b] for a, b in zip(places, places[1:], strict=False)))  # noqa: RUF007
    assert curves == {"a": [(0, 1), (1, 2), (2, 3)]}
    assert results == {"a": 3, "café": "\ufffd", "half": "?", "huge": 10**400}


@given(
    st.lists(
        st.dictionaries(
            st.text('abnif é"', min_size=1, max_size=4),
            st.floats(allow_nan=False) | st.integers() | st.text(max_size=4) | st.none(),
            max_size=3,
        ),
        max_size=4,
    ),
    st.booleans(),
    st.sampled_from(["\n", "\r\n", " \n\n", "\nsaving...\n"]),
)
def test_the_results_are_the_last_values_that_were_dumped(records, is_ascii, ending):
    output = ending.join(json.dumps(record, ensure_ascii=is_ascii) for record in records)
    expected = {name: value for record in records for name, value in record.items()}
    assert read(output.encode())[1] == expected


def test_a_line_that_is_nearly_json_is_named_once():
    _, results = read(b'{"a": 1}\n{"a": 2,}\n{\'a\': 3}\n{}\n', said=(said := []))
    assert results == {"a": 1}
    (note,) = said
    assert note.endswith('not valid JSON: {"a": 2,}')


def test_a_padded_mode_is_the_same_prefix():
    assert read(b'{"mode": "val  ", "a": 1}\n{"mode": " val", "a": 2}')[1] == {"val/a": 2}


def test_an_endless_line_is_passed_on_without_being_held(tmp_path):
    readings = Reader((), {}, (), lambda *_: None, lambda *_: None)
    with (tmp_path / "log").open("wb") as log:
        stream = Stream(log.write, readings.read)
        tracemalloc.start()
        for chunk in [b'{"a": "', *[b"x" * 65536] * 400, b'{"b": 1}\n{"c": 1}\n']:
            stream.receive(chunk)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert readings.results == {"c": 1}
    assert peak < 4 * MAX_LINE < 400 * 65536 < (tmp_path / "log").stat().st_size


def test_names_are_limited_with_a_word():
    _, results = read(
        *(b'{"item%d": 1, "loss": %d}\n' % (n, n) for n in range(2000)), said=(said := [])
    )
    assert (len(results), results["loss"]) == (MAX_NAMES, 1999)
    assert said == ["only the first 1,000 names are kept."]
