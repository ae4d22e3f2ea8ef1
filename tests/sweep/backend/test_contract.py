"""What the driver may expect of any backend, with the test in its place."""

import os
import sys
from collections import defaultdict

import pytest

from sweep.backend.local_backend import LocalBackend, this_machine
from sweep.backend.protocol import Avoid, Receive, Reserve, Take
from sweep.backend.ray_backend import RayBackend
from sweep.backend.resources import Allotment
from sweep.capture.collector import Logged
from sweep.code.project import Project, copy_project, scratch_folder
from sweep.store.uploads import Upload
from sweep.study import InputError
from sweep.worker.job import Access, Assignment, Job, Site
from sweep.worker.processes import is_alive
from sweep.worker.reports import Began, Ended

STUDY = """
    import os, time
    def train(params, trial):
        open("made", "w").write(params["fate"])
        for step in range(1 if params["fate"] == "ends" else 6000):
            trial.log(step, {"pid": os.getpid()})
            time.sleep(0.1)
        return {"fate": open("made").read()}
"""
BACKENDS = {
    "local": lambda lab, scratch: LocalBackend(scratch, this_machine("auto")),
    "ray": lambda lab, scratch: RayBackend(lab.folder / "ray.log", scratch, 1, None),
}


@pytest.mark.parametrize("kind", ["local", pytest.param("ray", marks=pytest.mark.slow)])
def test_it_runs_jobs_side_by_side_obeys_verdicts_and_leaves_nothing(lab, kind):
    lab.write("study.py", STUDY)
    waiting, reserved, fates, heard = (
        ["goes on", "ends", "prune", "stop"],
        [],
        {},
        defaultdict(list),
    )

    def driver(request):
        match request:
            case Reserve(ticket) if len(reserved) < 4:
                reserved.append(ticket)
                return True
            case Take(ticket):
                fate = fates[ticket] = waiting.pop(0)
                return Job(Assignment(fate[:4], 0, {"fate": fate}), site, str(lab.home))
            case Receive(ticket, reports):
                heard[fates[ticket]] += reports
                is_due = fates[ticket] in ("prune", "stop") and Logged in map(type, reports)
                return fates[ticket] if is_due else None
            case Avoid():
                return []
        return False

    with scratch_folder() as scratch:
        copy_project(project := Project(lab.folder, lab.folder, scratch / "copy"))
        users = {"environment": dict(os.environ), "import_path": tuple(sys.path)}
        site = Site("study.py:train", project, Upload(str(lab.home)), None, None, 1, **users)
        with BACKENDS[kind](lab, scratch) as backend:
            (node,) = backend.nodes()
            assert (node.cpu, node.gpu, backend.launchable()) == (2, 0, [])
            backend.check([node], Access(str(lab.write("proof/a", "")), None, {}))
            backend.start(Allotment(cpu=1, gpu=0, most_slots=2))
            while not (Ended in map(type, heard["stop"]) and Logged in map(type, heard["goes on"])):
                backend.serve(driver, 0.25)
        logged = next(each for each in heard["goes on"] if isinstance(each, Logged))
        lab.wait_until(lambda: not is_alive(int(logged.points[0][2]["pid"])))
        lab.wait_until(lambda: not list(lab.home.glob("work/*")))

    assert all(isinstance(reports[0], Began) for reports in heard.values())
    assert heard["ends"][-1].outcome.results == {"fate": "ends"}
    assert [heard[fate][-1].outcome for fate in ("prune", "stop")] == ["pruned", "interrupted"]
    assert (lab.home / "trials/goes/files/made").read_text() == "goes on"


def test_the_local_one_refuses_a_storage_that_it_does_not_see(lab):
    with pytest.raises(InputError, match="does not see"):
        BACKENDS["local"](lab, lab.folder).check([], Access(str(lab.folder / "a/b/c"), None, {}))
