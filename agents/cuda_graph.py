"""Replaying a training step as a CUDA graph: one launch in place of thousands."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from agents.data.datapoints import Datapoints

Step = Callable[[Datapoints], Tensor]

WARM_UP_STEPS = 3


class GraphedStep:
    """Behaves as `step` does, given batches of one shape.

    The first steps run eagerly, so that the libraries have set themselves up before the
    capture. They are real steps, and a capture executes nothing, so no batch counts twice.
    """

    def __init__(self, step: Step) -> None:
        self._step = step
        self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        self._warm_ups = 0
        self._settled: Step | None = None

    def __call__(self, batch: Datapoints) -> Tensor:
        if self._warm_ups < WARM_UP_STEPS:
            self._warm_ups += 1
            return self._warm_up(batch)
        if self._settled is None:
            self._settled = self._capture_or_stay_eager(batch)
        return self._settled(batch)

    def _warm_up(self, batch: Datapoints) -> Tensor:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            objective = self._step(batch)
        torch.cuda.synchronize()
        return objective

    def _capture_or_stay_eager(self, batch: Datapoints) -> Step:
        try:
            return self._capture(batch)
        except RuntimeError as error:
            warnings.warn(
                f"The training step could not be captured as a CUDA graph, so it runs eagerly, "
                f"which is slower: {error}",
                RuntimeWarning,
                stacklevel=3,
            )
            return self._step

    def _capture(self, example: Datapoints) -> Step:
        inputs = Datapoints(*(column.clone() for column in example))
        graph = torch.cuda.CUDAGraph()
        generator = torch.cuda.default_generators[torch.cuda.current_device()]
        untouched = generator.clone_state()
        try:
            # A capture that fails may leave its stream current and the generator in capture
            # mode. The outer context restores the first, and the handler the second.
            with torch.cuda.stream(self._stream), torch.cuda.graph(graph, stream=self._stream):
                objective = self._step(inputs)
        except RuntimeError:
            generator.graphsafe_set_state(untouched)
            raise

        def replay(batch: Datapoints) -> Tensor:
            for target, column in zip(inputs, batch, strict=True):
                target.copy_(column)
            graph.replay()
            return objective.clone()

        return replay
