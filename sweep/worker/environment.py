"""The environment variables that a program is started with."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

_THREAD_LIMITS = (
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "JULIA_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
    "PYTHON_CPU_COUNT",
)
# These describe the worker. With them, EGG and Lightning take each node's trial for one rank of a
# distributed job and wait for the others, and a program that uses Ray gets the sweep's settings.
_NOT_THE_PROGRAMS = ("RAY_", "SLURM_NTASKS", "SLURM_NPROCS", "SLURM_PROCID", "SLURM_LOCALID")


def threads() -> int:
    """The trial's share, which its worker announces as OpenMP expects."""
    return int(os.environ.get("OMP_NUM_THREADS") or 1)


def for_trial() -> dict[str, str]:
    own = {k: value for k, value in os.environ.items() if not k.startswith(_NOT_THE_PROGRAMS)}
    if own.get("PYTHONBREAKPOINT", "").startswith("ray."):  # which would wait for Ray's debugger
        del own["PYTHONBREAKPOINT"]
    limits = dict.fromkeys([*_THREAD_LIMITS, *own.keys() & {"SLURM_CPUS_PER_TASK"}], str(threads()))
    return own | limits | {"PATH": search_path(), "PWD": str(Path.cwd()), "PYTHONUNBUFFERED": "1"}


def search_path() -> str:
    """`python` is that of the active environment, or with none active the product's own."""
    usual, own = os.get_exec_path(), str(Path(sys.executable).parent)
    is_active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    return os.pathsep.join([*usual, own] if is_active else [own, *usual])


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
