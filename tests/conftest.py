import os
import shutil

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Start the slow files with the longest, or one worker would run them alone at the end."""
    longest = ("test_interruption.py", "test_faults.py", "test_game.py", "test_triton.py")
    items.sort(key=lambda item: not (item.path.name in longest and item.get_closest_marker("slow")))


def lacking(what):
    """Skip on a user's machine, but fail in CI, which must have everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def real_corpus():
    from agents.study import PROTOROLES

    if not PROTOROLES.path.exists():
        lacking("the real corpus: run `sweep data fetch protoroles`, or set SWEEP_DATA")
    return PROTOROLES.path


@pytest.fixture
def page():
    """A Playwright page in the system's Chromium, which can reach loopback alone."""
    from playwright.sync_api import sync_playwright

    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if not (program := next(filter(None, found), None)):
        lacking("Chromium on the PATH")
    offline = [
        "--disable-quic",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=offline)
        yield browser.new_page(viewport={"width": 1500, "height": 950})
        browser.close()
