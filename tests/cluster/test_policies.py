"""Confirming, stopping and extending, on nodes that share nothing but S3."""

import csv

TUNED = [
    "grid.walker=[0, 5]",
    "samples=2",
    "objective={metric: x, goal: maximize}",
    "analysis.compare=walker",
    "confirm.samples=6",
    "stop={outcome: x, looks: 2, margin: 100}",
    "extend_on=steps",
]


def test_a_confirmed_sweep_stops_and_is_then_extended(laptop, walkers):
    walkers.release()
    study = (laptop.folder / "walk.py").read_text()
    study = study.replace('["step"], 6)', '["step"], params["steps"])')
    (laptop.folder / "longer.py").write_text(
        study.replace("return {", 'return {"from": state["step"], ')
    )
    for steps in (2, 3):
        laptop.submit("tuned", *TUNED, "study=longer.py:train", f"fixed.steps={steps}")
        laptop.finish("tuned")
    assert laptop.status("tuned")["stopped"] == {"reason": "equivalent", "draws": 3}
    laptop.sweep("pull", "tuned")
    with (laptop.folder / "tuned-report/runs.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if int(row["draw"]) < 3]
    assert [(row["stage"], row["from"]) for row in rows] == [("search", "2")] * 4 + [
        ("confirm", "2")
    ] * 6

    with (laptop.folder / "longer.py").open("a") as file:
        file.write("# edited")
    again = ("tuned", *TUNED, "study=longer.py:train", "fixed.steps=3")
    assert "This has changed: longer.py" in laptop.submit(*again, code=2).stderr
    laptop.submit(*again, flags=["--keep-finished"])
    assert "none to run" in laptop.finish("tuned")
