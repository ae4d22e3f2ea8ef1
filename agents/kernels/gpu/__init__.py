"""The operations as Triton kernels. A program works on one token of 16 datapoints.

Each module's `forward` returns its output and then what its `backward` needs. `backward` returns
the inputs' gradients and then the weights', as one row of partial sums for each program. Atomic
additions would save summing those, but their order varies, so a seed would not repeat.
"""
