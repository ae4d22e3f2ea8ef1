"""The environment variables of a trial, whether it is a function or a program."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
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
# These describe the worker. With them, EGG, Lightning and accelerate take each node's trial for one
# rank of a distributed job, and a trial that uses Ray gets the sweep's settings.
_NOT_THE_TRIALS = (
    *("RAY_", "_MLFLOW_", "SWEEP_COPIES", "PMI_", "PMIX_"),
    *("SLURM_NTASKS", "SLURM_NPROCS", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID"),
)
# In a trial's copy, `git status` would read every file, and rewrite the user's index.
_FOR_GIT = {
    "GIT_CONFIG_PARAMETERS": "'core.checkStat=minimal' 'core.trustctime=false'",
    "GIT_OPTIONAL_LOCKS": "0",
}
GPU_LISTS = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")
_JAX_FRACTIONS = {"XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION"}


def trial_environment(users: Mapping[str, str], threads: int, gpu: float) -> dict[str, str]:
    """Called in the worker, whose own environment names the GPUs that Ray has given it."""
    own = {name: value for name, value in users.items() if not name.startswith(_NOT_THE_TRIALS)}
    if own.get("PYTHONBREAKPOINT", "").startswith("ray."):  # which would wait for Ray's debugger
        del own["PYTHONBREAKPOINT"]
    if own.get("PYTHONWARNINGS") == "ignore":  # as Ray's launcher sets it in every shell
        del own["PYTHONWARNINGS"]
    # Ray hides no GPU from a worker that has none.
    given = {name: os.environ[name] for name in GPU_LISTS if name in os.environ}
    gpus = given if gpu else dict.fromkeys(GPU_LISTS, "")
    if 0 < gpu < 1:  # or else TensorFlow and JAX take most of the card's memory as they start
        own.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
        if not own.keys() & _JAX_FRACTIONS:
            own.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    limits = thread_limits(threads) | dict.fromkeys(
        own.keys() & {"SLURM_CPUS_PER_TASK"}, f"{threads}"
    )
    return _FOR_GIT | own | gpus | limits | {"PATH": search_path(own), "PYTHONUNBUFFERED": "1"}


def thread_limits(threads: int) -> dict[str, str]:
    return dict.fromkeys(_THREAD_LIMITS, str(threads))


def search_path(environment: Mapping[str, str]) -> str:
    """`python` is that of the active environment, or with none active the product's own."""
    usual, own = os.get_exec_path(environment), str(Path(sys.executable).parent)
    is_active = environment.get("VIRTUAL_ENV") or environment.get("CONDA_PREFIX")
    return os.pathsep.join([*usual, own] if is_active else [own, *usual])


def with_absolute_paths(environment: Mapping[str, str]) -> dict[str, str]:
    """For a process in another folder, where relative paths would lead elsewhere."""
    absolute = dict(environment)
    for name in ("PYTHONPATH", "SWEEP_DATA", "SWEEP_HOME", "RAY_AUTH_TOKEN_PATH"):
        if paths := absolute.get(name):
            parts = [str(Path(part).expanduser().absolute()) for part in paths.split(os.pathsep)]
            absolute[name] = os.pathsep.join(parts)
    return absolute
