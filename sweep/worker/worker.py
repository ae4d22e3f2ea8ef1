"""What a worker keeps from one attempt to the next."""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from sweep.code.project import Project, copy_project, make_shared
from sweep.startup.sitecustomize import STARTUP
from sweep.startup.sweep_capture import FOLDER
from sweep.store.folder import make_private
from sweep.worker import gpu, node
from sweep.worker.cards import Gpus
from sweep.worker.environment import trial_environment
from sweep.worker.job import Access, Job, Site
from sweep.worker.placement import Placement, Services
from sweep.worker.template import Template


class Worker:
    """Makes one attempt after another, each forked from the same template."""

    def __init__(self, name: str, gpus: Gpus, scratch: Path, has_input: bool = False) -> None:
        make_private(scratch)  # Ray's temporary folder is open to all
        self.name, self._gpus, self.scratch = name, gpus, scratch.resolve()
        self._services = Services(self.scratch)
        self.own = Path(tempfile.mkdtemp(dir=self.scratch))
        self.input = [0] if has_input else []
        self.best_sources: dict[str, int] = {}
        self._template: Template | None = None
        self._project: Project | None = None
        self._gpu_works = False
        self._obstacles: dict[Access, str | None] = {}

    @property
    def has_gpu(self) -> bool:
        return bool(self._gpus.share)

    def place(self, job: Job, stack: ExitStack) -> Placement:
        return Placement(job, self._gpus, self._services, stack)

    def check_node(self, access: Access) -> str | None:
        """Why its node cannot run trials. Finding that out may take minutes, so it is done once."""
        if access not in self._obstacles:
            self._obstacles[access] = node.obstacle(access)
        return self._obstacles[access]

    def check_gpu(self, site: Site) -> str | None:
        """Why its GPU is of no use. Unless that stops the sweep, it then goes on without."""
        if self._gpu_works or not (self.has_gpu and site.gpu_check):
            return None
        problem = gpu.obstacle(trial_environment(site.variables, site.threads, self._gpus.share))
        self._gpu_works = not problem
        if problem and site.gpu_check == "warn":
            self._gpus = Gpus()
        return problem

    def project(self, site: Site) -> Project:
        """The driver's, or else one that is made of what the driver has sent."""
        if isinstance(site.project, Project):
            return site.project
        if self._project is None:
            folder = site.project.open(self.scratch).resolve()
            root = (folder, *folder.parents)[len(Path(site.project.within).parts)]
            shared = make_shared(folder, site.shared)
            copy_project(project := Project(root, folder, self.own / "copy", shared))
            self._project = project
        return self._project

    def template(self, site: Site) -> Template:
        if self._template and self._template.connection.poll():  # it died while it waited
            self._end_template()
        if self._template is None:
            variables = trial_environment(site.variables, site.threads, self._gpus.share)
            if site.data:
                variables["SWEEP_DATA"] = str(site.data.open(self.scratch))
            paths = os.pathsep.join(filter(None, [STARTUP, variables.get("PYTHONPATH")]))
            variables |= {"PYTHONPATH": paths, FOLDER: str(self.own)}
            self._template = Template(variables, site.import_path, site.libraries)
        return self._template

    def close(self) -> None:
        self._end_template()
        self._services.close()

    def _end_template(self) -> None:
        if template := self._template:
            self._template = None
            template.kill()
