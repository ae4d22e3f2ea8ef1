"""Checkpoints without pickle: a zip of `state.json` and the raw bytes of each array in it.

In the JSON, None, booleans, numbers and text stand for themselves, and all else is a list that
starts with its kind. The zip's checksums reveal damage.
"""

import json
import sys
import zipfile
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from analysis.io.atomic import replacing
from sweep.store.folder import FORMAT, check_format

_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple}
# torch's state dicts are OrderedDicts, and its schedulers keep milestones in a Counter.
_MAPPINGS: dict[str, Any] = {"dict": dict, "OrderedDict": OrderedDict, "Counter": Counter}
_SPARSE_PARTS = {
    "sparse_coo": ("_indices", "_values"),
    **dict.fromkeys(("sparse_csr", "sparse_bsr"), ("crow_indices", "col_indices", "values")),
    **dict.fromkeys(("sparse_csc", "sparse_bsc"), ("ccol_indices", "row_indices", "values")),
}
_CHUNK_BYTES = 8 << 20


class DamagedCheckpoint(Exception):
    pass


def save(state: Any, path: Path) -> None:
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        writer = _Writer(archive)
        tree = writer.encode(state, "state")
        writer.write_tensors()
        stored = {"format": FORMAT, "state": tree, "metadata": writer.metadata}
        archive.writestr("state.json", json.dumps(stored))


def load(path: Path) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            stored = json.loads(archive.read("state.json"))
            check_format(stored["format"], path)
            return _Reader(archive, stored.get("metadata", [])).decode(stored["state"])
    except (zipfile.BadZipFile, KeyError, EOFError) as error:
        raise DamagedCheckpoint(f"{path} is damaged: {error}") from None


def is_whole(path: Path) -> bool:
    """By its checksums, which takes none of the libraries that loading it would."""
    try:
        with zipfile.ZipFile(path) as archive:
            return "state.json" in archive.namelist() and archive.testzip() is None
    except (zipfile.BadZipFile, EOFError, FileNotFoundError):
        return False


class _Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._by_storage: dict[Any, list[tuple[Any, list[Any]]]] = defaultdict(list)
        self.metadata: list[Any] = []
        """The `_metadata` of each OrderedDict in turn, by which torch tells a module's version."""

    def encode(self, value: Any, where: str) -> Any:
        kind = type(value).__name__
        if value is None or type(value) in (bool, int, float, str):
            return value
        if type(value) is bytes:
            return ["bytes", self._blob([value])]
        if type(value) is complex:
            return ["complex", value.real, value.imag]
        if type(value) in _SEQUENCES.values():
            return [kind, [self.encode(item, f"{where}[{i}]") for i, item in enumerate(value)]]
        if type(value) in _MAPPINGS.values():
            if type(value) is OrderedDict:
                own: list[Any] = []
                self.metadata.append(own)
                own.append(self.encode(getattr(value, "_metadata", None), f"{where}._metadata"))
            pairs = [[self.encode(x, f"{where}[{k!r}]") for x in (k, v)] for k, v in value.items()]
            return [kind, pairs]
        np: Any = sys.modules.get("numpy")  # a study may set its variables before it imports it
        is_numpy = np and (type(value) is np.ndarray or isinstance(value, np.generic))
        if is_numpy and value.dtype.kind not in "OVT":
            kind, array = "array" if isinstance(value, np.ndarray) else "scalar", np.asarray(value)
            content = self._blob(piece.tobytes() for piece in _pieces(array))
            return [kind, content, array.dtype.str, array.shape]
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.Tensor) and (node := self._tensor(value, where)):
            return node
        raise TypeError(
            f"{where} is a {kind}, which a checkpoint cannot hold. Save dicts, lists, tuples, "
            "scalars, bytes, numeric arrays and tensors, such as a model's state_dict()."
        )

    def _tensor(self, tensor: Any, where: str) -> list[Any] | None:
        tensor, layout = tensor.detach(), str(tensor.layout).removeprefix("torch.")
        if layout in _SPARSE_PARTS:
            parts = [self.encode(getattr(tensor, part)(), where) for part in _SPARSE_PARTS[layout]]
            is_coalesced = layout == "sparse_coo" and tensor.is_coalesced()
            return ["sparse", [layout, parts, tensor.shape, is_coalesced]]
        if layout != "strided" or tensor.is_quantized or tensor.is_nested:
            return None
        tensor = tensor.resolve_conj().resolve_neg()
        storage = tensor.untyped_storage()
        node = ["tensor"]  # `write_tensors` completes it, once all that share memory are known
        self._by_storage[storage.device, storage.data_ptr(), storage.nbytes()].append(
            (tensor, node)
        )
        return node

    def write_tensors(self) -> None:
        """Memory that tensors share is written once. A small slice is written without the rest."""
        for (_, _, size), tensors in self._by_storage.items():
            first, shared = tensors[0][0], None
            if size and sum(tensor.nbytes for tensor, _ in tensors) >= size:
                empty = first.new_empty(0, dtype=sys.modules["torch"].uint8)
                shared = self._bytes_of(empty.set_(first.untyped_storage()))
            slices: dict[Any, str] = {}
            for tensor, node in tensors:
                dtype = str(tensor.dtype).removeprefix("torch.")
                view = dtype, tensor.shape, tensor.stride(), tensor.storage_offset()
                if shared and not (tensor.is_contiguous() and tensor.nbytes == size):
                    node[:] = "view", [shared, *view]
                else:
                    slices[view] = shared or slices.get(view) or self._bytes_of(tensor)
                    node += slices[view], dtype, tensor.shape

    def _bytes_of(self, tensor: Any) -> str:
        torch = sys.modules["torch"]
        copies = (
            piece.new_empty(piece.shape, device="cpu").copy_(piece) for piece in _pieces(tensor)
        )
        return self._blob(copy.view(-1).view(torch.uint8).numpy() for copy in copies)

    def _blob(self, pieces: Iterable[Any]) -> str:
        name = str(len(self._archive.filelist))
        with self._archive.open(name, "w", force_zip64=True) as file:
            for piece in pieces:
                file.write(piece)
        return name


def _pieces(array: Any) -> Iterator[Any]:
    """An array or a tensor in its order, in views small enough to copy."""
    if array.nbytes <= _CHUNK_BYTES or not array.ndim:
        yield from [array] if array.nbytes else []
        return
    rows = _CHUNK_BYTES * len(array) // array.nbytes
    for start in range(0, len(array), rows or 1):
        yield from _pieces(array[start : start + rows] if rows else array[start])


class _Reader:
    def __init__(self, archive: zipfile.ZipFile, metadata: list[Any]) -> None:
        self._archive = archive
        self._metadata = iter(metadata)
        self._storages: dict[str, Any] = {}

    def decode(self, node: Any) -> Any:
        match node:
            case ["bytes", blob]:
                return self._archive.read(blob)
            case ["complex", real, imaginary]:
                return complex(real, imaginary)
            case ["array" | "scalar" as kind, blob, dtype, shape]:
                import numpy as np

                array = np.empty(shape, dtype)
                self._fill(array.reshape(-1).view(np.uint8) if array.nbytes else b"", blob)
                return array if kind == "array" else array[()]
            case ["tensor", blob, dtype, shape]:
                return self._flat(blob, dtype).view(shape)
            case ["view", [blob, dtype, shape, stride, offset]]:
                return self._flat(blob, dtype).as_strided(shape, stride, offset)
            case ["sparse", [layout, parts, shape, is_coalesced]]:
                return _sparse(layout, [self.decode(part) for part in parts], shape, is_coalesced)
            case [kind, items] if kind in _SEQUENCES:
                return _SEQUENCES[kind](self.decode(item) for item in items)
            case [kind, pairs]:
                mapping = _MAPPINGS[kind]()
                if kind == "OrderedDict" and (own := next(self._metadata, [None])[0]) is not None:
                    vars(mapping)["_metadata"] = self.decode(own)
                for key, item in pairs:
                    mapping[self.decode(key)] = self.decode(item)
                return mapping
        return node

    def _flat(self, blob: str, dtype: str) -> Any:
        import torch

        if blob not in self._storages:
            content = torch.empty(
                self._archive.getinfo(blob).file_size, dtype=torch.uint8, device="cpu"
            )
            self._fill(content.numpy(), blob)
            self._storages[blob] = content.untyped_storage()
        return torch.empty(0, dtype=getattr(torch, dtype), device="cpu").set_(self._storages[blob])

    def _fill(self, target: Any, blob: str) -> None:
        with self._archive.open(blob) as file:
            for start in range(0, len(target), _CHUNK_BYTES):
                memoryview(target)[start : start + _CHUNK_BYTES] = file.read(_CHUNK_BYTES)


def _sparse(layout: str, parts: list[Any], shape: list[int], is_coalesced: bool) -> Any:
    import torch

    make: Any = getattr(torch, f"{layout}_tensor")
    options = {"is_coalesced": is_coalesced} if layout == "sparse_coo" else {}
    return make(*parts, shape, check_invariants=True, **options)
