import shutil

import pytest

from tests.manual.pages import ROOT
from tests.manual.reader import Reader
from tests.sweep.conftest import lab, shared_lab  # noqa: F401


@pytest.fixture(autouse=True, scope="module")
def _no_models_are_downloaded(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("SWEEP_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def _in_a_checkout(place):
    for name in ("examples", "results"):
        if (ROOT / name).exists():
            shutil.copytree(ROOT / name, place.folder / name)
    return Reader(place)


@pytest.fixture
def reader(lab):  # noqa: F811
    return _in_a_checkout(lab)


@pytest.fixture(scope="module")
def shared_reader(shared_lab):  # noqa: F811
    """For pages that go on from the same sweep."""
    return _in_a_checkout(shared_lab)
