import os
import sys
import tempfile
from pathlib import Path

from sweep.capture.collector import Logged
from sweep.code.project import Project, copy_project
from sweep.store.uploads import Upload
from sweep.worker.attempt import Attempt
from sweep.worker.cards import Gpus
from sweep.worker.job import Assignment, Job, Site
from sweep.worker.worker import Worker


class Bench:
    """A real worker with its template, and the test in the place of the driver."""

    def __init__(self, lab, scratch, gpus=None):
        self.lab, self.worker = lab, Worker("here", gpus or Gpus(), scratch)
        self.own = lab.home / "trials/key"

    def begin(self, study, params=None, timeout=None, threads=1, sharing=None, **settings):
        folder = self.lab.folder
        project = Project(folder, folder, Path(tempfile.mkdtemp(dir=self.worker.scratch)))
        copy_project(project, self.lab.home.__eq__)
        settings |= {"environment": dict(os.environ), "import_path": tuple(sys.path)}
        site = Site(study, project, Upload(str(self.lab.home)), None, timeout, threads, **settings)
        self.reports = []
        job = Job(Assignment("key", 7, params or {}), site, str(self.lab.home), sharing=sharing)
        self.attempt = Attempt(job, self.worker)

    def until(self, condition):
        while not (self.attempt.is_over or condition()):
            self.reports += self.attempt.next_batch()

    def end(self):
        """Returns the outcome."""
        self.until(lambda: False)
        self.ended = self.reports[-1]
        return self.ended.outcome

    def run(self, *arguments, **options):
        self.begin(*arguments, **options)
        return self.end()

    def call(self, code, **options):
        self.lab.write("study.py", code)
        return self.run("study.py:train", **options)

    @property
    def points(self):
        return [(step, values) for each in self.logged for step, _, values in each.points]

    @property
    def logged(self):
        return [report for report in self.reports if isinstance(report, Logged)]

    @property
    def output(self):
        return (self.own / "output.log").read_text()
