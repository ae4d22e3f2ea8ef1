"""An attempt's own part of its node: its cards, the MPS that it runs under, and a port."""

import os
from contextlib import ExitStack
from pathlib import Path

from sweep.worker import mps
from sweep.worker.cards import VISIBLE, Gpus, Watch
from sweep.worker.claims import Claim, claim
from sweep.worker.distributed import own_port
from sweep.worker.environment import GPU_LISTS
from sweep.worker.job import Job
from sweep.worker.mps import Mps
from sweep.worker.reports import CardUsed, Placed, Report


class Services:
    """The MPS of each card that a worker has used. A private one runs until `close`."""

    def __init__(self, scratch: Path) -> None:
        self.scratch, self._stack = scratch, ExitStack()
        self._found: dict[str, tuple[Mps | None, str | None]] = {}

    def find(self, job: Job, card: str) -> tuple[Mps | None, str | None]:
        """The one for this attempt, or else why there is none, if there should be."""
        if job.sharing == "without MPS":
            self.close()
        elif card in self._found:
            return self._found[card]
        elif users := mps.users_own(job.site.variables):
            self._found[card] = users, None
        elif job.sharing == "with MPS":
            try:
                private = mps.join(job.site.variables, self.scratch, card, self._stack)
                self._found[card] = private, None
            except OSError as error:
                self._found[card] = None, str(error)
        return self._found.get(card, (None, None))

    def close(self) -> None:
        self._found.clear()
        self._stack.close()


class Placement:
    """It holds until `stack` is closed."""

    def __init__(self, job: Job, gpus: Gpus, services: Services, stack: ExitStack) -> None:
        self.variables = stack.enter_context(own_port())
        self.mps: Mps | None = None
        self.reports: list[Report] = []
        self._claim: Claim | None = None
        self._watch: Watch | None = None
        if not gpus.share:
            return
        card = ""
        if gpus.given:
            self._claim = stack.enter_context(claim(gpus, services.scratch / "claims"))
            card = self._claim.cards[0]
            if self._claim.cards != gpus.given:
                lists = (name for name in GPU_LISTS if os.environ.get(name) == gpus.given[0])
                self.variables |= dict.fromkeys(lists, card)
        self.mps, problem = services.find(job, card)
        if self.mps:
            self.variables |= self.mps.variables
        elif job.sharing == "without MPS":  # not even the user's: CUDA finds no daemon there
            self.variables[mps.PIPES] = str(services.scratch)
        if job.sharing == "watched":
            self._watch = stack.enter_context(Watch(card or os.environ.get(VISIBLE, "0")))
        self.reports = [Placed(bool(self.mps) and job.sharing == "with MPS", problem)]

    def is_free(self) -> bool:
        return self._claim is None or self._claim.fits()

    def use(self) -> list[Report]:
        return [CardUsed(self._watch.peak)] if self._watch else []
