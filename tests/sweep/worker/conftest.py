import os
import sys

import pytest

from sweep.store.uploads import Upload
from sweep.worker.attempt import Attempt, Worker
from sweep.worker.job import Assignment, Job, Site


class Bench:
    """A real worker with its template, and the test in the place of the driver."""

    def __init__(self, lab):
        self.lab, self.worker = lab, Worker("here", False, lab.folder / "node")
        self.own = lab.home / "trials/key"

    def begin(self, study, params=None, timeout=None, threads=1, **settings):
        here = Upload(str(self.lab.folder))
        settings |= {"environment": dict(os.environ), "import_path": tuple(sys.path)}
        site = Site(study, here, here, None, timeout, threads, **settings)
        self.events = []
        job = Job(Assignment("key", 7, params or {}), site, str(self.lab.home))
        self.attempt = Attempt(job, self.worker)

    def until(self, condition):
        """Returns the last event."""
        while not (self.attempt.is_over or condition()):
            self.events += self.attempt.next_batch()
        return self.events[-1]

    def end(self):
        return self.until(lambda: False)

    def run(self, *arguments, **options):
        self.begin(*arguments, **options)
        return self.end()

    def call(self, code, **options):
        self.lab.write("study.py", code)
        return self.run("study.py:train", **options)

    @property
    def points(self):
        return [(step, v) for event in self.events for step, _, v in event.get("points", ())]

    @property
    def output(self):
        return (self.own / "output.log").read_text()


@pytest.fixture
def bench(lab):
    bench = Bench(lab)
    yield bench
    bench.worker.close()
