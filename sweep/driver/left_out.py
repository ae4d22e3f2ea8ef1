"""Going on without the nodes that join a sweep and cannot run its trials."""

from sweep.screen import warn
from sweep.store.state import State
from sweep.worker import node
from sweep.worker.job import Access
from sweep.worker.reports import Began, Ended, Obstacle, Report

_MOST_IN_A_ROW = 10


class LeftOut:
    def __init__(self, access: Access | None, state: State) -> None:
        """Without `access`, as on one machine, there is no other node to go on with."""
        self._access, self._state = access, state
        self._in_a_row = 0
        self.nodes: dict[str, str] = {}
        """Why each is left out, by Ray's id. A node has a new one once Ray starts again there."""

    def review(self, report: Report, node_id: str) -> Report:
        """In place of an unfit node's, which would stop the sweep, one that requeues the trial."""
        if isinstance(report, Began):
            self._in_a_row = 0
        outcome = report.outcome if isinstance(report, Ended) else None
        if not (isinstance(outcome, Obstacle) and outcome.is_unfit and self._access):
            return report
        if node_id not in self.nodes:
            if node.storage_obstacle(self._access, waits_out_outage=False):  # nor can the driver
                return report
            self._in_a_row += 1
            # Or else an autoscaler would replace them with their like, and bill them, for ever.
            if self._in_a_row >= _MOST_IN_A_ROW and not self._state.running:
                return report
            self.nodes[node_id] = outcome.error
            warn(f"{outcome.error}\nThe sweep goes on without that node.")
        return Ended("interrupted")
