"""Stands in for Ray, with real workers and trials. A start of Ray costs 20 CPU-seconds."""

import json
import os
import subprocess
import threading
from concurrent.futures import Future
from itertools import count
from queue import Empty, SimpleQueue

from sweep.backend.resources import Node
from sweep.worker.attempt import Attempt, Worker


class WithoutRay:
    meanwhile = None
    """A shell command to run once the first attempt has ended."""

    def __init__(self, log, scratch, threads, address):
        self._scratch, self._requests, self._tickets = scratch, SimpleQueue(), count()
        self._closed, self._threads = threading.Event(), []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        for thread in self._threads:
            thread.join()

    def nodes(self):
        declared = json.loads(os.environ["RAY_OVERRIDE_RESOURCES"])
        return [Node(declared["CPU"], declared["GPU"])]

    def launchable(self):
        return []

    def start_tune(self, share):
        for _ in range(share.most_slots):
            worker = Worker("here", bool(share.gpu), self._scratch / "node")
            self._threads.append(threading.Thread(target=self._work, args=[worker], daemon=True))
            self._threads[-1].start()

    def serve(self, answer, patience):
        try:
            request, reply = self._requests.get(timeout=patience)
        except Empty:
            return
        reply.set_result(answer(*request))

    def _ask(self, *request):
        self._requests.put((request, reply := Future()))
        while not self._closed.is_set():
            try:
                return reply.result(0.05)
            except TimeoutError:
                pass
        raise EOFError

    def _work(self, worker):
        try:
            while not self._closed.is_set():
                if not self._ask("reserve", ticket := str(next(self._tickets))):
                    self._closed.wait(0.05)
                elif job := self._ask("take", ticket):
                    self._attempt(ticket, Attempt(job, worker))
        except EOFError:
            pass
        finally:
            worker.close()

    def _attempt(self, ticket, attempt):
        while not attempt.is_over:
            events = attempt.next_batch()
            if attempt.is_over and (command := WithoutRay.meanwhile):
                WithoutRay.meanwhile = None
                subprocess.run(command, shell=True, check=True)
            if verdict := self._ask("events", ticket, events):
                attempt.obey(verdict)
