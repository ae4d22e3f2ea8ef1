import itertools

import pytest

from sweep.config.source import Source
from sweep.driver.plan import check
from sweep.events import Finished, Points, Started
from sweep.store.folder import SweepFolder, home
from sweep.store.journal import JournalWriter, read_state
from sweep.store.plan import Plan, save_plan

FILE = """
    samples: 6
    grid: {arch: [FA, OC]}
    random: {lr: {low: 0, high: 1}}
    analysis: {compare: arch, outcomes: [loss]}
"""
SECONDS = 1800
_clock = itertools.count(0, SECONDS)


def _events(trial, code, storage):
    """OC is better by 2, give or take 1 in alternate draws."""
    loss = 10 + 50 * trial.params.get("lr", 0)
    loss -= (trial.params.get("arch") == "OC") * (2 + (-1) ** trial.draw)
    start, end = next(_clock), next(_clock)
    made = {"trial": trial.key, "code": code, "defaults": {}}
    begun = {"data": None, "versions": "v", "resumes": False, "storage": storage}
    ended = {"results": {"loss": loss}, "has_checkpoint": False, "measured_by": []}
    points = [[step, start, {"loss": loss + 2 - step}] for step in range(3)]
    yield Started(time=start, node="", **made, **begun)
    yield Points(time=start, trial=trial.key, points=points)
    yield Finished(time=end, **made, **ended)


@pytest.fixture
def store(lab):
    """Leaves in the store what `sweep run` would, without the seconds that Ray takes to start."""

    def run(name="s", text=FILE, code="c1", storage=None, **overrides):
        lab.sweep(text)
        sweep = check(Source.find("s.yaml").override({"name": name, **overrides}))
        where = {"folder": str(lab.folder), "filename": "s.yaml", "home": str(home())}
        study = {"study": sweep.file.study, "study_reports": False, "defaults": {}, "notes": []}
        folder = SweepFolder.named(name)
        folder.path.mkdir(parents=True, exist_ok=True)
        save_plan(Plan(name, sweep.source.text, **where, **study, trials=sweep.trials), folder)
        done = read_state(folder).records
        journal = JournalWriter(folder.journal, folder.journal.stat().st_size if done else 0)
        new = [trial for trial in sweep.trials if trial.key not in done]
        journal.append([event for trial in new for event in _events(trial, code, storage)])
        journal.close()
        return folder

    return run


@pytest.fixture
def answered():
    """What `sweep analyze` finds, without the seconds that its figures take."""
    from sweep.results.pooling import gather
    from sweep.results.question import Question
    from sweep.results.report import answer

    def find(*names, spec=None, **asked):
        question = Question(spec, {f"analysis.{key}": value for key, value in asked.items()})
        return answer(gather(names, question), question)

    return find
