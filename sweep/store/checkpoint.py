"""Checkpoints without pickle: a zip of `state.json` and the raw bytes of each array in it.

In the JSON, None, booleans, numbers and text stand for themselves, and all else is a list that
starts with its kind. The zip's checksums reveal damage.
"""

import json
import sys
import zipfile
from collections import Counter, OrderedDict
from pathlib import Path
from typing import Any

import numpy as np

from analysis.atomic import replacing
from sweep.store.folder import FORMAT, check_format

_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple}
# torch's state dicts are OrderedDicts, and its schedulers keep milestones in a Counter.
_MAPPINGS: dict[str, Any] = {"dict": dict, "OrderedDict": OrderedDict, "Counter": Counter}


class DamagedCheckpoint(Exception):
    pass


def save(state: Any, path: Path) -> None:
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        tree = _encode(state, archive, "state")
        archive.writestr("state.json", json.dumps({"format": FORMAT, "state": tree}))


def load(path: Path) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            stored = json.loads(archive.read("state.json"))
            check_format(stored["format"], path)
            return _decode(stored["state"], archive)
    except (zipfile.BadZipFile, KeyError, EOFError) as error:
        raise DamagedCheckpoint(f"{path} is damaged: {error}") from None


def _encode(value: Any, archive: zipfile.ZipFile, where: str) -> Any:
    def blob(content: bytes) -> str:
        name = str(len(archive.filelist))
        archive.writestr(name, content)
        return name

    kind = type(value).__name__
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is bytes:
        return ["bytes", blob(value)]
    if type(value) is complex:
        return ["complex", value.real, value.imag]
    if type(value) in _SEQUENCES.values():
        return [kind, [_encode(item, archive, f"{where}[{i}]") for i, item in enumerate(value)]]
    if type(value) in _MAPPINGS.values():
        pairs = [
            [_encode(part, archive, f"{where}[{key!r}]") for part in (key, item)]
            for key, item in value.items()
        ]
        return [kind, pairs]
    is_numpy = type(value) is np.ndarray or isinstance(value, np.generic)
    if is_numpy and value.dtype.kind not in "OVT":
        kind = "array" if isinstance(value, np.ndarray) else "scalar"
        array = np.asarray(value)
        return [kind, blob(array.tobytes()), array.dtype.str, array.shape]
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor) and value.layout == torch.strided:
        flat = torch.empty(value.shape, dtype=value.dtype).copy_(value.detach()).view(-1)
        content = flat.view(torch.uint8).numpy().tobytes() if flat.numel() else b""
        return ["tensor", blob(content), str(value.dtype).removeprefix("torch."), value.shape]
    raise TypeError(
        f"{where} is a {kind}, which a checkpoint cannot hold. Save dicts, lists, tuples, scalars, "
        "bytes, numeric arrays and dense tensors, such as a model's state_dict()."
    )


def _decode(node: Any, archive: zipfile.ZipFile) -> Any:
    match node:
        case ["bytes", blob]:
            return archive.read(blob)
        case ["complex", real, imaginary]:
            return complex(real, imaginary)
        case ["array" | "scalar" as kind, blob, dtype, shape]:
            array = np.frombuffer(bytearray(archive.read(blob)), dtype).reshape(shape)
            return array if kind == "array" else array[()]
        case ["tensor", blob, dtype, shape]:
            return _tensor(archive.read(blob), dtype, shape)
        case [kind, items] if kind in _SEQUENCES:
            return _SEQUENCES[kind](_decode(item, archive) for item in items)
        case [kind, pairs]:
            return _MAPPINGS[kind]({_decode(k, archive): _decode(v, archive) for k, v in pairs})
    return node


def _tensor(content: bytes, dtype: str, shape: list[int]) -> Any:
    import torch

    if not content:
        return torch.empty(shape, dtype=getattr(torch, dtype))
    return torch.frombuffer(bytearray(content), dtype=getattr(torch, dtype)).reshape(shape).clone()
