"""Whether torch can really use a node's GPUs, and which build of it could."""

import re
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

from sweep.code.sources import imported_names
from sweep.worker.job import GpuCheck
from sweep.worker.processes import run

_ON_TORCH = {"torch", "torchvision", "lightning", "pytorch_lightning", "transformers", "egg"}
OTHER_FRAMEWORKS = {"jax", "tensorflow", "cupy"}
# `is_available` would not do: it is true on a card that the build has no kernels for.
_PROBE = """
import torch
print(torch.__version__, torch.version.cuda, flush=True)
try:
    for card in range(max(1, torch.cuda.device_count())):
        torch.ones(1, device=f"cuda:{card}").add(1).item()
except Exception as error:
    raise SystemExit(str(error).strip().splitlines()[0])
"""
_IN_USE = re.compile("out of memory|busy or unavailable")
_SECONDS = 300


def check_for(wanted: float | str, files: Collection[Path]) -> GpuCheck:
    """For a function with these files. One that does not use torch is not held to it."""
    imported = {name.partition(".")[0] for file in files for name in imported_names(file)}
    if imported & OTHER_FRAMEWORKS:  # which often stand beside a torch for the CPU
        return None
    if imported & _ON_TORCH or any(b".device" in file.read_bytes() for file in files):
        return "warn" if wanted == "auto" else "stop"
    return None


def obstacle(variables: Mapping[str, str]) -> str | None:
    """Why no kernel runs on a card that `variables` show, and what to do about it.

    It is tried in a process of its own, which takes its hold on the cards with it.
    """
    code, output, errors = run([sys.executable, "-P", "-c", _PROBE], variables, _SECONDS)
    cause = errors.strip().rpartition("\n")[2] or f"it exited with code {code}"
    if not code or _IN_USE.search(cause):
        return None
    cause = f"torch cannot use the GPU: {cause.partition('. ')[0].rstrip('.')}."
    if not output.strip():  # It did not even import.
        return cause
    version, cuda = output.split()[-2:]
    query = ["nvidia-smi", "--format=csv,noheader", "--query-gpu=name,driver_version"]
    code, listed, _ = run([*query[:-1], f"{query[-1]},compute_cap"], variables, _SECONDS)
    if code:  # Drivers before 510 do not tell the capability, and know no card after 8.6.
        listed = run(query, variables, _SECONDS)[1].replace("\n", ", 8.6\n")
    cards = re.findall(r"(?m)^(.+), (\d+)[\d.]*, ([\d.]+)$", listed)
    return f"{cause} {_advice(version.partition('+')[0], cuda, cards)}"


def _advice(version: str, installed: str, cards: list[tuple[str, str, str]]) -> str:
    """`installed` is torch's version of CUDA. A card is a name, a driver and a capability."""
    found, build = "nvidia-smi lists no card.", "12.6"
    if cards:
        name, driver, capability = min(cards, key=lambda card: float(card[2]))
        found = f"The card is {name}, with driver {driver}."
        # CUDA 13 dropped the cards before 7.5, and 12.6 knows none after 9.0.
        if int(driver) >= 580 and float(capability) >= 7.5:
            build = "13.0"
        elif float(capability) > 9:
            build = "12.9"
        elif float(capability) < 5:
            return f"{found} No build of torch {version} supports it."
        elif int(driver) < 525:
            found += " Update the driver to 525 or later."
    if build == installed:
        return f"{found} This torch is built for CUDA {build}, so check the driver."
    tag = f"cu{build.replace('.', '')}"
    return (
        f"{found} For a matching torch, run: "
        f"pip install torch=={version}+{tag} --index-url https://download.pytorch.org/whl/{tag}"
    )
