"""The paper's bottleneck (its Figure 5 and footnotes 5 and 6), and a baseline without one."""

from itertools import pairwise

import torch
from torch import Tensor, nn

CHANNELS = 100
HIDDEN = 300


class Vib(nn.Module):
    """From a context to a Gaussian latent, and from the latent to one sentence's vector.

    The convolutions have a kernel of one sentence. Such a convolution is a dense layer on the last
    axis, which takes the sentences as they are stored and needs a single matrix product.
    """

    def __init__(self, width: int, sentences: int, z: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(*_encoder(width, sentences), nn.Linear(HIDDEN, 2 * z))
        self.decoder = nn.Sequential(*_decoder(z, width))

    def encode(self, context: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, sentences, width] to the latent's mean and log-variance, each [batch, z]."""
        mean, log_variance = self.encoder(context).chunk(2, dim=1)
        return mean, log_variance


class FeedForward(nn.Sequential):
    """The VIB's layers with no latent between them, so with no narrowing, noise or KL term."""

    def __init__(self, width: int, sentences: int) -> None:
        super().__init__(*_encoder(width, sentences), *_decoder(HIDDEN, width))


def sample(mean: Tensor, log_variance: Tensor, noise: Tensor) -> Tensor:
    return mean + noise * torch.exp(log_variance / 2)


def kl_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """[batch, z]: of each unit from the standard normal, in nats."""
    return (mean.square() + log_variance.exp() - log_variance - 1) / 2


def _encoder(width: int, sentences: int) -> list[nn.Module]:
    each_sentence = _layers(width, *[CHANNELS] * 4)  # [batch, sentences, CHANNELS]
    return [*each_sentence, nn.Flatten(), *_layers(sentences * CHANNELS, *[HIDDEN] * 3)]


def _decoder(inputs: int, width: int) -> list[nn.Module]:
    return [*_layers(inputs, *[HIDDEN] * 3, *[CHANNELS] * 3), nn.Linear(CHANNELS, width)]


def _layers(*sizes: int) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        linear = nn.Linear(inputs, outputs)
        # torch's default shrinks the signal at each of the 13 ReLUs, until little is left.
        nn.init.kaiming_normal_(linear.weight, nonlinearity="relu")
        nn.init.zeros_(linear.bias)
        layers += [linear, nn.ReLU()]
    return layers
