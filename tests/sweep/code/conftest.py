import pytest


@pytest.fixture
def lab(lab, trials_alone, monkeypatch):
    """One trial at a time, unless a test says otherwise."""
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 1, "GPU": 0}')
    return lab
