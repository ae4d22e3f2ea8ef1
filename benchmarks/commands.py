"""How long the commands that start no trial keep a user waiting."""

import statistics
import subprocess
import sys
import time

ROUNDS = 5
TARGETS = {
    "--help": 0.5,
    "plan oc-vs-fa --set samples=10000": 5.0,
    "plan oc-vs-fa --set samples=10000 --json": 5.0,
}


def seconds(*arguments: str) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    bare = seconds("-c", "pass")
    for command, target in TARGETS.items():
        taken = seconds("-m", "sweep", *command.split())
        against = f"{taken / bare:.0f}× a bare Python; target: under {target:g} s"
        print(f"sweep {command:42} {taken:5.2f} s  ({against})")


if __name__ == "__main__":
    main()
