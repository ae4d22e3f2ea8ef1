"""Run on the head: Ray's autoscaler, for the cluster's demand and without a cloud."""

import json
import logging
import sys
import time
from pathlib import Path

import yaml
from ray._raylet import GcsClient
from ray.autoscaler._private.util import prepare_config
from ray.autoscaler.node_launch_exception import NodeLaunchException
from ray.autoscaler.node_provider import NodeProvider
from ray.autoscaler.v2.autoscaler import Autoscaler
from ray.autoscaler.v2.instance_manager.config import AutoscalingConfig, FileConfigReader
from ray.autoscaler.v2.instance_manager.reconciler import Reconciler
from ray.autoscaler.v2.scheduler import ResourceDemandScheduler, SchedulingRequest
from ray.autoscaler.v2.sdk import get_cluster_resource_state


class NoQuota(NodeProvider):
    """It fails as Ray's provider for AWS does."""

    def non_terminated_nodes(self, tag_filters):
        return []

    def create_node(self, node_config, tags, count):
        raise NodeLaunchException("MaxSpotInstanceCountExceeded", "The quota is 0.", None)


def would_launch(settings, head):
    """Prints it as JSON."""
    config = AutoscalingConfig(settings, skip_content_hash=True)
    state = get_cluster_resource_state(head)
    request = SchedulingRequest(
        disable_launch_config_check=True,
        node_type_configs=config.get_node_type_configs(),
        max_num_nodes=config.get_max_num_nodes(),
        resource_requests=state.pending_resource_requests,
        gang_resource_requests=state.pending_gang_resource_requests,
    )
    launches = ResourceDemandScheduler().schedule(request).to_launch
    print(json.dumps({launch.instance_type: launch.count for launch in launches}))


def fail_to_launch(settings, head):
    """Logs and reports that, as Ray's monitor process would."""
    log = logging.FileHandler("/tmp/ray/session_latest/logs/monitor.log")
    logging.getLogger("ray").addHandler(log)
    provider = {"type": "external", "module": "tests.cluster.autoscaler.NoQuota"}
    file = Path("no-quota.yaml")
    file.write_text(
        json.dumps(prepare_config(settings) | {"provider": provider, "file_mounts": {}})
    )
    Reconciler._is_head_node_running = lambda _: True  # it would wait for one that it launched
    autoscaler = Autoscaler("session", FileConfigReader(str(file)), head)
    while not (state := autoscaler.update_autoscaling_state()).failed_instance_requests:
        time.sleep(0.2)
    head.report_autoscaling_state(state.SerializeToString())


if __name__ == "__main__":
    action, file, address = sys.argv[1:]
    globals()[action](yaml.safe_load(Path(file).read_text()), GcsClient(address))
