"""What reaches the nodes through a shared folder. tests/cluster has the bucket."""

import pytest

from sweep.code.project import scratch_folder
from sweep.config.source import Source
from sweep.driver.plan import check
from sweep.driver.staging import Staging
from sweep.store import storage
from sweep.store.folder import SweepFolder
from sweep.store.journal import holding
from sweep.worker import node
from sweep.worker.job import Access, Assignment, Job


@pytest.mark.parametrize("storage", ["kept", ".", "..", "../beside"])
def test_the_study_is_sent_without_the_storage_wherever_that_lies(lab, storage):
    lab.write("shared/me/s.yaml", f"study: study.py:train\nstorage: '{storage}'")
    lab.write("shared/me/study.py", "def train(params, trial): ...")
    lab.write("shared/me/data/words/a.txt", "")
    sweep, folder = check(Source.find("shared/me/s.yaml")), SweepFolder.named("s")
    with holding(folder) as journal:
        for _ in range(2):  # the second time, the storage holds the first upload
            with scratch_folder() as scratch:
                (staging := Staging(sweep, journal, scratch, on_cluster=True)).open()
                staging.stage(slots=1)
    sent = staging.site.project.open(lab.folder)
    files = sorted(str(file.relative_to(sent)) for file in sent.rglob("*") if file.is_file())
    assert files == ["data/words/a.txt", "s.yaml", "study.py"]
    assert sent != lab.folder / "shared/me"


def test_two_sweeps_with_the_same_trial_work_in_folders_of_their_own(tmp_path):
    jobs = [
        Job(Assignment("key", 0, {}), None, f"s3://bucket/{name}/journal")
        for name in ("one", "other")
    ]
    one, other = (node.files_of(job, tmp_path).folder.path for job in jobs)
    assert one != other


def test_a_new_worker_waits_out_an_outage_but_the_first_check_does_not(tmp_path, monkeypatch):
    (proof := tmp_path / "proof").touch()
    access, outage = Access(str(proof), None, {}), [1, 2, 3]

    def exists(file):
        if outage and outage.pop():
            raise storage.StorageError("no answer")
        return True

    monkeypatch.setattr(storage, "exists", exists)
    monkeypatch.setattr(storage.time, "sleep", lambda seconds: None)
    assert "cannot use the storage: no answer" in node.obstacle(access, waits_out_outage=False)
    assert node.obstacle(access) is None
    assert not outage
