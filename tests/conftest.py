import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_corpus():
    """The proto-role archive. Without it a test skips on a user's machine and fails in CI."""
    from agents.study import PROTOROLES

    if not PROTOROLES.path.exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs the real corpus: run `sweep data fetch protoroles`, or set SWEEP_DATA")
    return PROTOROLES.path
