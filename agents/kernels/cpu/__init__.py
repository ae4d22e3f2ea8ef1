"""The Numba kernels. `functions` is the way in, and `lanes` explains how they are written."""
