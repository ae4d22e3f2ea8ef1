"""Giving trials a share of a GPU only if they can use it."""

from analysis.validation import Complaint
from sweep.backend.protocol import Backend
from sweep.backend.resources import Allotment, allot, fraction_for
from sweep.driver.staging import Staging
from sweep.screen import warn
from sweep.worker import gpu


def usable_share(staging: Staging, backend: Backend) -> Allotment:
    """What each trial gets. One bad node counts for all, since Tune would place trials on it.

    A node that joins later is checked by its workers.
    """
    sweep = staging.sweep
    wanted, live, kinds = sweep.file.resources, backend.nodes(), backend.launchable()
    nodes = live + (kinds or [])
    auto, with_cards = sweep.study.gpu_share, [node for node in live if node.gpu]
    needed = sweep.study.gpu_memory if wanted.gpu == "auto" else 0
    if needed and with_cards and (size := backend.card_gigabytes(with_cards)):
        auto = fraction_for(needed / size, wanted.cpu, nodes)
    share = allot(wanted, auto, nodes, may_grow=kinds is None)
    if not share.slots(nodes):
        warn(
            f"no node has {share} now, and this cluster does not say which nodes it can start. "
            "The sweep will wait for one. If there can be none, stop it and lower `resources`."
        )
    if not (share.gpu and staging.gpu_check):
        return share
    if staging.on_cluster:
        problem = backend.gpu_obstacle([node for node in live if share.slots([node])])
    else:
        problem = gpu.obstacle(sweep.environment)
    if problem is None:
        return share
    if staging.gpu_check == "stop":
        raise Complaint(("resources", "gpu"), f"{problem}\nTo use the CPUs instead, write 0.")
    warn(f"{problem}\nUntil then, trials run on the CPUs.")
    return allot(wanted, 0, nodes, may_grow=kinds is None)
