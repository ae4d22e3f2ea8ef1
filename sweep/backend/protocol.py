"""What the driver needs of whatever runs its trials, and what that asks of the driver."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, TypeVar

from sweep.backend.resources import Allotment, Node
from sweep.worker.job import Access, Job, Verdict
from sweep.worker.reports import Report

Reply = TypeVar("Reply")


class Request(Generic[Reply]):
    pass


@dataclass(frozen=True)
class Reserve(Request[bool]):
    """Is there work for one more worker? A ticket names its place until the attempt ends."""

    ticket: str


@dataclass(frozen=True)
class Take(Request[Job | Literal["later"] | None]):
    """The worker is there. It gets no job if the sweep is stopping, and may have to ask again."""

    ticket: str


@dataclass(frozen=True)
class Receive(Request[Verdict]):
    """The reply also means that the batch is in the journal."""

    ticket: str
    reports: Sequence[Report]
    node_id: str = ""


@dataclass(frozen=True)
class Lose(Request[None]):
    """A worker has died. `output` is its trial's last, or None if that is not to blame."""

    ticket: str
    details: str
    output: str | None


@dataclass(frozen=True)
class Census(Request[bool]):
    """These nodes are up. Does the sweep wait for one?"""

    nodes: Sequence[Node]
    launch_failure: str = ""


@dataclass(frozen=True)
class Avoid(Request[list[str]]):
    """Which nodes are to get no trial?"""


class Driver(Protocol):
    def __call__(self, request: Request[Reply], /) -> Reply: ...


class Backend(AbstractContextManager["Backend"], Protocol):
    """Leaving it ends its workers and their trials."""

    def nodes(self) -> list[Node]:
        """Waits until it has started."""

    def launchable(self) -> list[Node] | None:
        """The kinds of node that an autoscaler may add. None if that is unknown."""

    def check(self, nodes: list[Node], access: Access) -> None:
        """Refuse any that cannot run trials."""

    def gpu_obstacle(self, nodes: list[Node]) -> str | None:
        """Why torch cannot use the GPUs of one of them."""

    def card_gigabytes(self, nodes: list[Node]) -> float:
        """The memory of their smallest card, or 0 if that is not known."""

    def start(self, share: Allotment) -> None:
        """From here on it is the backend that asks."""

    def serve(self, driver: Driver, patience: float) -> None:
        """Pass on its next requests, if any come within `patience` seconds."""
