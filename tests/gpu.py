import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


class HostTraffic(TorchDispatchMode):
    """Lists the operations that read a value back or touch the host's memory.

    The meta device stands in for a GPU. It has no values, so a shape that depends on one raises.
    """

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        is_read = operation is torch.ops.aten._local_scalar_dense.default
        result = 0.0 if is_read else operation(*args, **(kwargs or {}))
        tensors = [t for t in tree_leaves((args, result)) if isinstance(t, torch.Tensor)]
        if is_read or not all(tensor.is_meta for tensor in tensors):
            self.operations.append(str(operation))
        return result
