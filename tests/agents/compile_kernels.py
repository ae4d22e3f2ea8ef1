"""Compile the kernels of a training step for a card, and print a line of JSON about each.

    python -m tests.agents.compile_kernels 90

It is a program because one process cannot have both Triton's interpreter and its compiler.
"""

import json
import re
import subprocess
import sys
import tempfile
from unittest import mock

import torch
import triton
from triton.backends.compiler import GPUTarget

from agents.model.game import Game
from agents.params import Params
from agents.step import mean_objective
from benchmarks.training import load_workload


def describe(name, compiled):
    with tempfile.NamedTemporaryFile() as cubin:
        cubin.write(compiled.asm["cubin"])
        cubin.flush()
        tool = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", cubin.name]
        usage = subprocess.run(tool, capture_output=True, text=True, check=True).stdout
    return {
        "name": name,
        "spilled": sum(int(re.search(rf"{kind}:(\d+)", usage)[1]) for kind in ("STACK", "LOCAL")),
        "shared": compiled.metadata.shared,
        "instructions": sorted(set(re.findall(r"\b(atom|red|w?g?mma)\.", compiled.asm["ptx"]))),
    }


def main(capability):
    # Only the driver is a stand-in, so arguments get the types and hints that a card's would.
    target, found = GPUTarget("cuda", capability, 32), {}
    driver = mock.Mock(get_current_target=lambda: target, get_current_device=lambda: 0)
    triton.runtime.driver.set_active(driver)

    def compile_only(kernel, grid):
        def launch(*arguments, **options):
            compiled = kernel.warmup(*arguments, grid=grid, **options)
            found[compiled.hash] = f"{kernel.__module__.split('.')[-1]}.{kernel.__name__}", compiled

        return launch

    work = load_workload("synthetic", "cpu")
    with mock.patch("triton.runtime.KernelInterface.__getitem__", compile_only):
        for params, size in ((Params("OC"), 128), (Params("FA", vocab_size=256), 19)):
            batch = work.batches[0].select(torch.arange(size))
            mean_objective(Game(params, work.relations), batch, triton=True).backward()
    for name, compiled in found.values():
        print(json.dumps(describe(name, compiled)))


if __name__ == "__main__":
    main(int(sys.argv[1]))
