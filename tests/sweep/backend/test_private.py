"""Each fails when a release of Ray moves what backend/private.py relies on."""

import inspect
import socket
from unittest.mock import Mock

import pytest

from sweep.backend import private


def test_tune_still_handles_a_failed_call_where_we_wrap_it():
    from ray.air.execution._internal.actor_manager import RayActorManager

    names = list(inspect.signature(RayActorManager._actor_task_failed).parameters)
    assert names == ["self", "tracked_actor_task", "exception"]


def test_a_trial_still_has_a_place_for_its_actor():
    from ray.tune.experiment import Trial

    assert private.actor_of(Trial("any", stub=True)) is None


def test_the_autoscaler_s_groups_are_still_reported_in_these_fields(monkeypatch):
    from ray.core.generated.autoscaler_pb2 import ClusterConfig

    config = ClusterConfig(node_group_configs=[{"resources": {"GPU": 1}, "max_count": 8}])
    monkeypatch.setattr(private.state, "get_cluster_config", lambda: config)
    assert private.autoscaler_groups() == [({"GPU": 1}, 8)]


def test_a_failed_launch_is_still_reported_in_these_fields(monkeypatch):
    from ray.autoscaler.v2 import sdk
    from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply

    failed = {"ray_node_type_name": "gpu", "reason": "why", "failed_ts": 7}
    reply = GetClusterStatusReply(autoscaling_state={"failed_instance_requests": [failed]})
    head = Mock(get_cluster_status=lambda timeout_s: reply.SerializeToString())
    monkeypatch.setattr(sdk, "GcsClient", lambda address: head)
    monkeypatch.setattr(private.ray, "get_runtime_context", lambda: Mock(gcs_address="head"))
    assert private.failed_launches() == [(7, "gpu", "why")]


def test_the_cloud_s_error_is_still_logged_in_these_words(monkeypatch, tmp_path):
    from ray._private.ray_constants import MONITOR_LOG_FILE_NAME
    from ray.autoscaler.v2.instance_manager import node_provider

    (tmp_path / "logs").mkdir()
    log = tmp_path / "logs" / MONITOR_LOG_FILE_NAME
    monkeypatch.setattr(node_provider.logger, "info", log.write_text)
    adapter = Mock()
    adapter._config_reader.get_cached_autoscaling_config.side_effect = OSError("no quota")
    node_provider.NodeProviderAdapter._launch_nodes_by_type(adapter, "gpu", 2, "request")
    assert private.logged_launch_error(tmp_path, "gpu") == "no quota"


def test_the_services_that_a_private_ray_leaves_out_are_started_by_these_names(monkeypatch):
    starts = inspect.getsource(private.Node)
    monkeypatch.setattr(private, "Node", stand_in := type("Node", (), {}))
    monkeypatch.setattr(private.ray._private.utils, "get_dashboard_dependency_error", None)
    private.start_no_services()
    assert "get_dashboard_dependency_error()" in inspect.getsource(private.ray._private.services)
    names = [name for name in vars(stand_in) if name.startswith("start_")]
    assert [f"self.{name}(" in starts for name in names] == [True] * 3


def test_tune_still_counts_callbacks_where_we_stop_it():
    from ray import tune

    assert "air_usage.tag_callbacks(" in inspect.getsource(tune.run)


def test_tune_gives_its_workers_none_of_our_variables(monkeypatch):
    from ray.tune.execution import class_cache

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "ours")
    monkeypatch.setattr(class_cache, "ray", ray := Mock())
    private.pass_on_no_variables()
    class_cache._ActorClassCache().get(object)
    ray.remote.assert_called_once_with(runtime_env={"env_vars": {}})


def test_the_job_client_gives_up_on_a_server_that_never_answers(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "any")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setenv("RAY_API_SERVER_ADDRESS", address)
        with pytest.raises(private.RequestFailed, match="timed out"):
            private.job_client(address, 0.2)
