"""What a run by hand has left in the project is no part of a trial."""

import pickle

import pytest

import sweep

RESUMING = """
    import os, pickle
    epoch, score = pickle.load(open("last.pt", "rb"))[:2] if os.path.exists("last.pt") else (0, 0)
    for epoch in range(epoch + 1, 11):
        pickle.dump((epoch, score := score + 2), open("last.pt", "wb"))
    print('{"score": %d}' % score)
"""


@pytest.mark.parametrize("padding", [1, 2**20], ids=["copied", "linked"])
def test_a_trial_that_resumes_from_the_projects_checkpoint_stops_the_sweep(lab, padding):
    lab.write("a.py", RESUMING)
    lab.write("s.yaml", "command: python a.py")
    (old := lab.folder / "last.pt").write_bytes(pickle.dumps((7, 7, bytes(padding))))
    assert "last.pt was read and then overwritten" in lab.expect("run", "s.yaml", code=2).stderr
    old.unlink()
    lab.expect("run", "s.yaml")
    assert sweep.runs("s")["score"].tolist() == [20]


@pytest.mark.parametrize(
    ("writing", "curve"),
    [("'a').write('0,0.25\\n')", [0.25]), ("'w').write('epoch,acc\\n0,0.9\\n1,0.5')", [0.9, 0.5])],
)
def test_rows_from_before_the_trial_are_not_its_results(lab, writing, curve):
    lab.write("log.csv", "epoch,acc\n0,0.9\n")
    lab.write("a.py", f"open('log.csv', {writing}")
    lab.write("s.yaml", "command: python a.py\nresults: [log.csv]")
    lab.expect("run", "s.yaml")
    assert sweep.curves("s")["value"].tolist() == curve
