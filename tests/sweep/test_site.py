"""What reaches the nodes through a shared folder. tests/cluster has the bucket."""

import pytest

from sweep.planning.checked import check
from sweep.planning.source import Source
from sweep.running.site import Logistics
from sweep.store.folder import SweepFolder
from sweep.store.ledger import holding


@pytest.mark.parametrize("storage", ["kept", ".", "..", "../beside"])
def test_the_study_is_sent_without_the_storage_wherever_that_lies(lab, storage):
    lab.write("shared/me/s.yaml", f"study: study.py:train\nstorage: '{storage}'")
    lab.write("shared/me/study.py", "def train(params, trial): ...")
    lab.write("shared/me/data/words/a.txt", "")
    sweep, folder = check(Source.find("shared/me/s.yaml")), SweepFolder.named("s")
    with holding(folder):
        for _ in range(2):  # the second time, the storage holds the first parcel
            sent = Logistics(sweep, folder, on_cluster=True).site().folder.open(lab.folder)
    files = sorted(str(file.relative_to(sent)) for file in sent.rglob("*") if file.is_file())
    assert files == ["data/words/a.txt", "s.yaml", "study.py"]
    assert sent != lab.folder / "shared/me"
