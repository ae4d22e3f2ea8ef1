"""Going on without the nodes that join a sweep and cannot run its trials."""

from sweep.screen import warn
from sweep.store.state import Event, State
from sweep.worker import node
from sweep.worker.job import Access

_MOST_IN_A_ROW = 10


class LeftOut:
    def __init__(self, access: Access | None, state: State) -> None:
        """Without `access`, as on one machine, there is no other node to go on with."""
        self._access, self._state = access, state
        self._in_a_row = 0
        self.nodes: dict[str, str] = {}
        """Why each is left out, by Ray's id. A node has a new one once Ray starts again there."""

    def review(self, event: Event, node_id: str) -> Event:
        """An unfit node's event would stop the sweep. In its place, one that requeues the trial."""
        if event["event"] == "started":
            self._in_a_row = 0
        if not (event.get("is_unfit") and self._access):
            return event
        if node_id not in self.nodes:
            if node.storage_obstacle(self._access, waits_out_outage=False):  # nor can the driver
                return event
            self._in_a_row += 1
            # Or else an autoscaler would replace them with their like, and bill them, for ever.
            if self._in_a_row >= _MOST_IN_A_ROW and not self._state.running:
                return event
            self.nodes[node_id] = event["error"]
            warn(f"{event['error']}\nThe sweep goes on without that node.")
        return {"event": "interrupted"}
