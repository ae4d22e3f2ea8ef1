import pytest

from sweep.config.source import Source
from sweep.driver.plan import check

NEST = '{\n\t"lr": [1e-3, 0.01],\n\t"mode": "gs",\n\t"tied": [true, false]\n}\n'


@pytest.fixture
def nested(lab):
    lab.sweep("grid: grids/g.json")
    lab.write("grids/g.json", NEST)
    return lab


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_nest_file_plans_as_the_same_grid_written_out(nested, encoding):
    (nested.folder / "grids/g.json").write_bytes(NEST.replace("\n", "\r\n").encode(encoding))
    from_file = nested.json("plan", "s.yaml")
    nested.sweep("grid: {lr: [0.001, 0.01], mode: [gs], tied: [true, false]}")
    assert len(from_file) == 4
    assert from_file == nested.json("plan", "s.yaml")


def test_the_text_that_is_stored_needs_the_file_no_more(nested):
    checked = check(Source.find("s.yaml"))
    (nested.folder / "grids/g.json").unlink()
    assert check(Source(checked.source.text, "s", nested.folder)).trials == checked.trials


def test_set_replaces_one_axis_or_the_whole_file(nested):
    narrowed = nested.json("plan", "s.yaml", "--set", "grid.lr=[5]")
    assert [t["params"]["lr"] for t in narrowed] == [5, 5]
    (nested.folder / "grids/g.json").unlink()
    nested.write("other.json", '{"n": 1}')
    assert nested.json("plan", "s.yaml", "--set", "grid=other.json")[0]["params"] == {"n": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a": 1,\n"b" 2}', "g.json, line 3: this is not valid JSON"),
        ("[1, 2]", "one JSON object"),
        ('{"a": {"b": 1}}', "g.json: a: a grid file holds only"),
        ('{"a": 1, "a": 2}', "`a` is a duplicate key"),
        ('{"a": []}', "g.json: a: the list is empty"),
        ('{"a": NaN}', "NaN"),
        ("[" * 100_000, "g.json"),
    ],
    ids=range(7),
)
def test_a_bad_grid_file_is_refused(nested, text, cause):
    nested.write("grids/g.json", text)
    assert cause in nested.refusal("plan", "s.yaml")


def test_a_nest_file_under_random_draws_as_its_lists_written_out(nested):
    nested.sweep("samples: 4\nrandom: grids/g.json")
    from_file = nested.json("plan", "s.yaml")
    pinned = nested.json("plan", "s.yaml", "--set", "random.lr=[5]")
    nested.sweep("samples: 4\nrandom: {lr: [0.001, 0.01], mode: [gs], tied: [true, false]}")
    assert from_file == nested.json("plan", "s.yaml")
    assert [trial["params"]["lr"] for trial in pinned] == [5] * 4
