"""What an attempt's working folder costs, against `shutil.copytree` and `rmtree` of its project.

That is making it, noting what was used, keeping what was made, and removing it.
"""

import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from sweep.code.project import Project, copy_project
from sweep.code.usage import Usage
from sweep.code.work_folder import WorkFolder
from sweep.store.folder import TrialFolder

ROUNDS = 9
# The data's files and folders, and the target in seconds.
CASES = {
    "200 files": (0, 0, 0.05),
    "and 100,000 in one folder": (100_000, 1, 0.5),
    "and 100,000 in 250 folders": (100_000, 250, 0.5),
}


def fill(folder: Path, files: int, folders: int, suffix: str, size: int) -> None:
    for number in range(files):
        (part := folder / str(number % folders)).mkdir(parents=True, exist_ok=True)
        (part / f"{number}{suffix}").write_bytes(bytes(size))


def seconds(work: Callable[[], object], rounds: int = ROUNDS) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def costs(top: Path, files: int, folders: int) -> tuple[float, float, float]:
    """Of the command's copy, of an attempt's, and of the stock copy."""
    fill((folder := top / "home/me/project") / "src", 200, 10, ".py", 8000)
    fill(folder / "data", files, folders, ".txt", 100)
    project, own = Project(folder, folder, top / "copy"), TrialFolder(top / "trial")
    own.files.mkdir(parents=True)
    once = seconds(lambda: copy_project(project), rounds=1)

    def attempt() -> None:
        start = (work := WorkFolder(own, top / "work")).make(project)
        usage = Usage(project, work, ["--data=data"], top / "notes", top / "hashes", [], own.path)
        (start / "best.pt").write_bytes(bytes(1000))
        work.collect()
        usage.so_far(waits=True)
        work.remove()

    def stock() -> None:
        shutil.rmtree(shutil.copytree(folder, top / "stock"))

    return once, seconds(attempt), seconds(stock, rounds=1 if files else ROUNDS)


def main() -> None:
    print(f"{'Project':28} once, ms  each attempt, ms  × stock  target, ms")
    for title, (files, folders, target) in CASES.items():
        with tempfile.TemporaryDirectory() as top:
            once, each, stock = costs(Path(top).resolve(), files, folders)
        times = f"{once * 1e3:8.0f} {each * 1e3:17.0f}"
        print(f"{title:28} {times} {each / stock:8.2f} {target * 1e3:11.0f}")


if __name__ == "__main__":
    main()
