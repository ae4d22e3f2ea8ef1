"""One cluster for all these tests. Each test finds it whole and idle, and must leave it idle."""

import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.cluster.hosts import OFFLINE, Host, private_network, wait_until
from tests.cluster.laptop import Laptop
from tests.cluster.nodes import Cluster
from tests.cluster.records import Tracker, Walkers
from tests.cluster.services import POSTGRESQL, WEED, Services


@pytest.fixture(scope="session")
def scratch(request):
    """The hosts' disks and logs, which are kept if a test fails."""
    if os.geteuid() or not (POSTGRESQL and WEED.exists()):
        pytest.exit("The cluster's tests need root, and `make setup-cluster`.", returncode=2)
    folder = Path(tempfile.mkdtemp(prefix="sweep-cluster-", dir="/tmp"))
    with private_network():
        yield folder
    if not request.session.testsfailed:
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def machines(scratch):
    cluster, services = Cluster(scratch), Services(Host("services", scratch))
    with ExitStack() as stack:
        stack.callback(services.host.power_off)
        stack.callback(cluster.power_off)
        services.start()
        cluster.start()
        services.wait()
        yield cluster, services


@pytest.fixture(scope="session")
def cluster(machines):
    return machines[0]


@pytest.fixture(scope="session")
def services(machines):
    return machines[1]


@pytest.fixture(scope="session")
def laptop(scratch, cluster, services):
    return Laptop(scratch, cluster, services)


@pytest.fixture(scope="session")
def tracker(services):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (OFFLINE | services.mlflow_login | {"no_proxy": "*"}).items():
            patch.setenv(name, value)
        yield Tracker(services.mlflow_login["MLFLOW_TRACKING_URI"])


@pytest.fixture(scope="session")
def undisturbed(cluster, laptop, tracker):
    cluster.start()
    Walkers(cluster).release()
    laptop.submit("calm", "analysis={compare: walker, outcomes: {x: {}}}")
    laptop.finish("calm")
    return tracker.walks("calm")


@pytest.fixture
def walkers(cluster):
    walkers = Walkers(cluster)
    walkers.forget()
    return walkers


@pytest.fixture(autouse=True)
def whole_before_and_idle_after(cluster, services):
    cluster.start()
    services.revive_mlflow()
    services.revive_s3()
    yield
    with suppress(TimeoutError):
        wait_until(lambda: not cluster.strays(), "the job's processes to end", seconds=90)
    if strays := cluster.strays():
        cluster.power_off()  # for the sake of the next test
        pytest.fail(f"processes were left behind: {strays}")
