"""The Ray actor that holds a worker. Tune reuses it from trial to trial."""

import itertools
import os
import pickle
from collections.abc import Sequence
from typing import Any

import ray
from ray import tune

from sweep.backend import private
from sweep.imports import product_imports

with product_imports():
    from sweep.backend.nodes import node_scratch
    from sweep.worker.attempt import Attempt
    from sweep.worker.cards import Gpus
    from sweep.worker.job import Job, Verdict
    from sweep.worker.worker import Worker


class Spread(tune.PlacementGroupFactory):
    """Deals workers out to the cards of the nodes that are up, and holds none that is idle.

    The node is no part of the request, since Tune reuses an actor only for an equal one.
    """

    cards: Sequence[str] = ()
    """The id of each one's node."""
    _turns = itertools.count()

    def to_placement_group(self) -> Any:
        cards = Spread.cards
        node_id = cards[next(self._turns) % len(cards)] if cards else None
        return private.group_near(node_id, self.bundles, self._kwargs["bundle_label_selector"])


class Actor(tune.Trainable):
    """Each step hands Tune one batch of reports."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        """Nothing is placed on a node that is left out, so an autoscaler finds it idle."""
        bundle, avoided = {"CPU": config["cpu"], "GPU": config["gpu"]}, config["left_out"]
        selector: Any = [{"ray.io/node-id": f"!in({avoided})"}] if avoided else None
        kind = Spread if 0 < config["gpu"] < 1 else tune.PlacementGroupFactory
        return kind([bundle], bundle_label_selector=selector)

    def setup(self, config: dict[str, Any]) -> None:
        self._node = ray.get_runtime_context().get_node_id()
        address = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
        given = tuple(map(str, ray.get_gpu_ids()))
        gpus = Gpus(config["gpu"], given, private.cards_of_node()) if given else Gpus()
        self._worker = Worker(address, gpus, node_scratch())
        self._attempt: Attempt | None = None
        self._waits = False

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._attempt = None
        return True

    def assign(self, job: Job) -> None:
        if job.site.environment and (home := job.site.environment.get("HOME")):
            os.environ["HOME"] = home  # which holds the user's AWS profile, unlike a private Ray's
        self._attempt = Attempt(job, self._worker)

    def wait(self) -> None:
        """For one step, since its job is yet to be suggested."""
        self._waits = True

    def obey(self, verdict: Verdict) -> None:
        assert self._attempt
        self._attempt.obey(verdict)

    def step(self) -> dict[str, Any]:
        reports = self._attempt.next_batch() if self._attempt else []
        is_over, self._waits = self._attempt.is_over if self._attempt else not self._waits, False
        # As bytes, because Tune flattens a result and acts on keys such as `done`.
        return {"reports": pickle.dumps(reports), "node": self._node, "done": is_over}
