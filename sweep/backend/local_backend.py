"""Trials on this machine without Ray: the same workers, each in a thread of the driver."""

import itertools
import json
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Self

from sweep.backend.protocol import Driver, Receive, Reserve, Take
from sweep.backend.resources import MAX_PENDING, Allotment, Node
from sweep.study import InputError
from sweep.worker import cards, gpu, node
from sweep.worker.attempt import Attempt
from sweep.worker.cards import Gpus
from sweep.worker.job import Access
from sweep.worker.reports import Report
from sweep.worker.worker import Worker

_NAME = "this machine"
_NVIDIA = Path("/dev/nvidiactl")
_CLOSING_SECONDS = 5


def this_machine(gpu: float | str) -> Node:
    """Every trial sees all of its GPUs, so they count as one, or as many as a trial asks for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    found = {
        "CPU": cores or 1,
        "GPU": _NVIDIA.exists() * (1 if isinstance(gpu, str) else max(gpu, 1)),
    }
    found |= json.loads(os.environ.get("RAY_OVERRIDE_RESOURCES", "{}"))  # as under Ray
    return Node(found["CPU"], found["GPU"])


class LocalBackend:
    def __init__(self, scratch: Path, machine: Node, has_input: bool = False) -> None:
        self._scratch, self._machine, self._has_input = scratch / "node", machine, has_input
        self._tickets = map(str, itertools.count())
        self._awaited: str | None = None
        self._idle: list[Worker] = []
        self._busy: dict[str, tuple[Worker, Attempt]] = {}
        self._batches: SimpleQueue[tuple[str, list[Report] | BaseException]] = SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in (*self._idle, *(worker for worker, _ in self._busy.values())):
            worker.close()
        deadline = time.monotonic() + _CLOSING_SECONDS
        with suppress(Empty):
            while self._busy:  # each closes its folder, as soon as its thread is out of it
                ticket, _batch = self._batches.get(timeout=max(0, deadline - time.monotonic()))
                worker, attempt = self._busy.pop(ticket)
                worker.close()
                attempt.close()

    def nodes(self) -> list[Node]:
        return [self._machine]

    def launchable(self) -> list[Node] | None:
        return []

    def check(self, nodes: list[Node], access: Access) -> None:
        if problem := node.obstacle(access, waits_out_outage=False):
            raise InputError(f"{_NAME} {problem}")

    def gpu_obstacle(self, nodes: list[Node]) -> str | None:
        return gpu.obstacle(os.environ)

    def card_gigabytes(self, nodes: list[Node]) -> float:
        return cards.least_gigabytes()

    def start(self, share: Allotment) -> None:
        for _ in range(min(share.most_slots, MAX_PENDING)):
            self._idle.append(Worker(_NAME, Gpus(share.gpu), self._scratch, self._has_input))

    def serve(self, driver: Driver, patience: float) -> None:
        while self._idle:
            ticket, self._awaited = self._awaited or next(self._tickets), None
            if not (driver(Reserve(ticket))):
                break
            if (job := driver(Take(ticket))) == "later":
                self._awaited, patience = ticket, 0
                break
            if job:
                self._busy[ticket] = (worker := self._idle.pop()), Attempt(job, worker)
                self._go_on(ticket)
        try:
            ticket, batch = self._batches.get(timeout=patience)
        except Empty:
            return
        worker, attempt = self._busy[ticket]
        try:
            if isinstance(batch, BaseException):
                raise batch
            if verdict := driver(Receive(ticket, batch)):
                attempt.obey(verdict)
        except BaseException:
            self._batches.put((ticket, []))  # for `__exit__`
            raise
        if attempt.is_over:
            del self._busy[ticket]
            self._idle.append(worker)
        else:
            self._go_on(ticket)

    def _go_on(self, ticket: str) -> None:
        def step(attempt: Attempt) -> None:
            try:
                self._batches.put((ticket, attempt.next_batch()))
            except BaseException as error:
                self._batches.put((ticket, error))

        threading.Thread(target=step, args=[self._busy[ticket][1]], daemon=True).start()
