"""The operations that the Transformer layers are made of."""

from agents.kernels.plain import add_norm, attend, gelu_dropout, layer_norm

__all__ = ["add_norm", "attend", "gelu_dropout", "layer_norm"]
