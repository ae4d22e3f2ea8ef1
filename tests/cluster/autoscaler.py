"""Run on the head: what Ray's autoscaler would launch for the cluster's demand, as JSON."""

import json
import sys
from pathlib import Path

import yaml
from ray._raylet import GcsClient
from ray.autoscaler.v2.instance_manager.config import AutoscalingConfig
from ray.autoscaler.v2.scheduler import ResourceDemandScheduler, SchedulingRequest
from ray.autoscaler.v2.sdk import get_cluster_resource_state

if __name__ == "__main__":
    file, address = sys.argv[1:]
    config = AutoscalingConfig(yaml.safe_load(Path(file).read_text()), skip_content_hash=True)
    state = get_cluster_resource_state(GcsClient(address))
    request = SchedulingRequest(
        disable_launch_config_check=True,
        node_type_configs=config.get_node_type_configs(),
        max_num_nodes=config.get_max_num_nodes(),
        resource_requests=state.pending_resource_requests,
        gang_resource_requests=state.pending_gang_resource_requests,
    )
    launches = ResourceDemandScheduler().schedule(request).to_launch
    print(json.dumps({launch.instance_type: launch.count for launch in launches}))
