"""Holding numerical libraries to a trial's share of its node."""

import os
import sys
from importlib.util import find_spec


def thread_limits(threads: int) -> dict[str, str]:
    return {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")}


def limit_later_libraries(threads: int, has_gpu: bool) -> None:
    """Those that load from now on, and programs. Ray hides no GPU from a worker with none."""
    os.environ.update(thread_limits(threads))
    if not has_gpu:
        os.environ.update(CUDA_VISIBLE_DEVICES="", HIP_VISIBLE_DEVICES="")


def limit_loaded_torch(threads: int) -> None:
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)


def device(has_gpu: bool) -> str:
    if has_gpu and find_spec("torch"):
        import torch

        has_gpu = torch.cuda.is_available()  # a node can declare GPUs that it lacks
    return "cuda" if has_gpu else "cpu"
