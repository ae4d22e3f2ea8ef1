"""How trials share cards: when under MPS, which fell with a neighbour, and what to advise."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from sweep.backend.resources import Allotment, Node, fraction_for
from sweep.screen import say, warn
from sweep.worker.failure import NEIGHBOUR
from sweep.worker.job import CardSharing
from sweep.worker.reports import CardUsed, Ended, Fault, Placed, Report, Success

_MOST_FALLS = 3
_WATCHED_TRIALS = 5
_UNUSED = 0.002
"""Of a card's memory. Starting CUDA takes more."""
_CUDA_ERROR = re.compile(
    r"(?i)CUDA[ _]error|CU(BLAS|DNN)_STATUS|\[CUDA\]|illegal memory access|MPS (client|server)"
)
_NO_MEMORY = re.compile(r"(?i)out.of.memory|ALLOC_FAILED")


class Sharing:
    def __init__(self, share: Allotment) -> None:
        self.nodes: Sequence[Node] = ()
        self.trials = 0
        """Of this stage."""
        self._share = share
        self._falls = 0
        self._under_mps: dict[str, int] = {}
        """For each running trial that is, how many falls there had been when it started."""
        self._peaks: list[float] = []
        self._has_warned = self._has_advised = False

    def for_next_job(self) -> CardSharing:
        """A trial that has a card to itself is slower under MPS."""
        at_once = min(self.trials, self._share.slots(self.nodes))
        if self._falls >= _MOST_FALLS:
            return "without MPS"
        if self._share.gpu and at_once > sum(node.gpu for node in self.nodes):
            return "with MPS"
        may_gain = self._share.gpu == 1 and self.trials > at_once and not self._has_advised
        return "watched" if may_gain else None

    def review(self, key: str, reports: Sequence[Report]) -> list[Report]:
        """With a failure that may be a neighbour's doing marked as such."""
        reviewed, peak = [], 0.0
        for report in reports:
            match report:
                case Placed():
                    self._start(key, report)
                case CardUsed():
                    peak = report.peak
                case Ended(outcome=Success()) if peak > _UNUSED:
                    self._peaks.append(peak)
                case Ended(outcome=Fault() as fault) if self._has_fallen(key, fault):
                    report = replace(report, outcome=replace(fault, cause=NEIGHBOUR))
            reviewed.append(report)
        if len(self._peaks) >= _WATCHED_TRIALS:
            self.advise()
        return reviewed

    def advise(self) -> None:
        """Once, by the fullest that a trial has made its card."""
        if self._has_advised or not self._peaks:
            return
        self._has_advised, peak = True, max(self._peaks)
        if (gpu := fraction_for(peak, self._share.cpu, self.nodes)) < 1:
            say(
                f"Trials have used at most {math.ceil(100 * peak)}% of a card's memory. With "
                f"`resources: {{gpu: {gpu:g}}}`, {int(1 / gpu)} would share each card, which "
                "makes a sweep of small models faster."
            )

    def _start(self, key: str, placed: Placed) -> None:
        self._under_mps.pop(key, None)
        if placed.is_under_mps:
            self._under_mps[key] = self._falls
        if placed.mps_problem and not self._has_warned:
            self._has_warned = True
            warn(
                f"NVIDIA's MPS cannot be used: {placed.mps_problem}. "
                "Trials that share a card take turns on it, which is slower."
            )

    def _has_fallen(self, key: str, fault: Fault) -> bool:
        """MPS gives one client's fault to all on its card, and does not say whose it was."""
        text = f"{fault.error}\n{fault.traceback}"
        if key not in self._under_mps or fault.cause == "timeout":
            return False
        if not _CUDA_ERROR.search(text) or _NO_MEMORY.search(text):
            return False
        if self._under_mps.pop(key) == self._falls:  # those that ran together count as one fall
            self._falls += 1
            if self._falls == _MOST_FALLS:
                warn(
                    f"CUDA errors have ended trials under NVIDIA's MPS {_MOST_FALLS} times. "
                    "The sweep goes on without it, so that no trial can break another."
                )
        return True
