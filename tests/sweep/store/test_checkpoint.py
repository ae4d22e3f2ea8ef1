import collections
import math
import zipfile

import numpy as np
import pytest
import torch

from sweep.store import checkpoint
from sweep.study import InputError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "checkpoint.zip"


def round_trip(state, path):
    checkpoint.save(state, path)
    return checkpoint.load(path)


@pytest.mark.parametrize(
    "state",
    [
        {0: (1, [2.5, None]), "a": {(1, "b"): b"\x00\xff"}, "tensor": ["bytes", "0"]},
        [math.inf, math.nan, -0.0, 2**130, True, "é", 1j],
        np.arange(6, dtype=">i2").reshape(2, 3).T,
        [np.float32(0.1), np.bool_(True), np.array(3.0), np.zeros((0, 2)), np.array(["ab", "c"])],
        np.random.default_rng(0).bit_generator.state,
        torch.arange(6).reshape(2, 3).T,
        [torch.tensor(1.5, dtype=torch.bfloat16), torch.zeros(0, 3), torch.tensor([True, False])],
        collections.Counter({30: 1}),
    ],
    ids=lambda state: type(state).__name__,
)
def test_state_comes_back_with_its_types(state, path):
    assert repr(round_trip(state, path)) == repr(state)


def test_training_goes_on_exactly_from_a_saved_model_and_optimiser(path):
    def make():
        model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4))
        return model, torch.optim.Adam(model.parameters())

    def step(model, optimiser):
        optimiser.zero_grad()
        model(torch.randn(8, 3)).pow(3).sum().backward()
        optimiser.step()
        return model.state_dict()

    first, second = make(), make()
    step(*first)
    *states, generator = round_trip([*(p.state_dict() for p in first), torch.get_rng_state()], path)
    expected = step(*first)
    for part, state in zip(second, states, strict=True):
        part.load_state_dict(state)
    torch.set_rng_state(generator)
    torch.testing.assert_close(step(*second), expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    "value",
    [{1}, torch.nn.ReLU(), np.array([None]), collections.namedtuple("Pair", "a")(1), print],
    ids=lambda value: type(value).__name__,
)
def test_anything_else_fails_when_saved_and_leaves_the_last_checkpoint(value, path):
    checkpoint.save({"step": 1}, path)
    with pytest.raises(TypeError, match=r"state\['parts'\]\[1\] is a \w+, which"):
        checkpoint.save({"parts": [np.ones(3), value]}, path)
    assert checkpoint.load(path) == {"step": 1}
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:400] + b"?" + b[401:], lambda b: b""]
)
def test_damage_is_noticed(damage, path):
    checkpoint.save(np.zeros(100), path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(checkpoint.DamagedCheckpoint):
        checkpoint.load(path)


def test_a_newer_format_is_refused(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("state.json", '{"format": 3}')
    with pytest.raises(InputError, match="Upgrade"):
        checkpoint.load(path)


def test_a_state_dict_keeps_the_versions_of_its_modules(path):
    from torch.ao.quantization import MinMaxObserver

    # Without `_metadata`, torch takes this for an old observer, and resets its `eps`.
    state = collections.OrderedDict(inner=MinMaxObserver(eps=1e-3).state_dict())
    restored = MinMaxObserver()
    restored.load_state_dict((loaded := round_trip(state, path))["inner"])
    assert float(restored.eps) == pytest.approx(1e-3)
    assert not hasattr(loaded, "_metadata")


def test_tied_tensors_are_stored_once_and_come_back_tied(path):
    weight = torch.randn(500, 100)
    state = {"row": weight[3], "in": weight, "out": weight.detach(), "turned": weight.T}
    loaded = round_trip(state, path)
    assert weight.nbytes < path.stat().st_size < 1.1 * weight.nbytes
    torch.testing.assert_close(loaded, state, rtol=0, atol=0, check_stride=True)
    loaded["in"][3, 7] = 42
    assert loaded["out"][3, 7] == loaded["turned"][7, 3] == loaded["row"][7] == 42


def test_a_slice_is_stored_without_the_rest_and_equal_tensors_stay_apart(path):
    column = torch.randn(500, 100)[:, 5]
    loaded = round_trip([column, column, column.clone()], path)
    assert path.stat().st_size < 3 * column.nbytes
    assert all(torch.equal(each, column) for each in loaded)
    assert loaded[0].data_ptr() == loaded[1].data_ptr() != loaded[2].data_ptr()


@pytest.mark.filterwarnings("ignore:Sparse .* tensor support is in beta")
@pytest.mark.parametrize("layout", ["coo", "csr", "csc", "bsr", "bsc", "uncoalesced"])
def test_a_sparse_tensor_keeps_its_layout(layout, path):
    if layout == "uncoalesced":
        tensor = torch.sparse_coo_tensor([[1, 1]], [2.0, 3.0], [4], check_invariants=True)
    else:
        blocks = (2, 2) if layout.startswith("b") else None
        tensor = torch.eye(4).to_sparse(layout=getattr(torch, f"sparse_{layout}"), blocksize=blocks)
    loaded = round_trip(tensor, path)
    assert (repr(loaded), loaded.layout) == (repr(tensor), tensor.layout)
    assert not tensor.is_sparse or loaded.is_coalesced() == tensor.is_coalesced()


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[:, ::2], np.s_[1:2], np.s_[None]], ids=str)
def test_saving_copies_only_a_piece_at_a_time(convert, view, path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_CHUNK_BYTES", 1000)
    state, sizes = convert(np.arange(6000.0).reshape(4, 1500))[view], []
    write = zipfile._ZipWriteFile.write
    monkeypatch.setattr(
        zipfile._ZipWriteFile, "write", lambda file, x: sizes.append(len(x)) or write(file, x)
    )
    assert round_trip(state, path).tolist() == state.tolist()
    assert max(sizes) <= 1000
