"""What a program's output gives, as a worker would read it."""

from collections import defaultdict

import yaml

from sweep.capture.streams import Stream
from sweep.driver.rereading import read_lines


class Read:
    def __init__(self, output, names=(), patterns=None):
        self._lines, self._names = [], [*names, *(patterns or ())]
        Stream(None, self._lines.append).receive_all(
            output if isinstance(output, bytes) else output.encode()
        )
        capture = read_lines(self._lines, self._names, patterns or {}, is_program=True)
        self.results, self.unclear = capture.results({}, set()), capture.unclear
        self.warnings, curves = list(capture.warnings), defaultdict(list)
        for logged in capture.batch(is_last=True):
            for step, _, values in logged.points:
                for name, value in values.items():
                    curves[name].append((step, value))
        self.curves = {name: sorted(points) for name, points in curves.items()}

    def choices(self, name):
        """What each line that the message offers would give."""
        lines = [line for line in self.unclear[name].split("\n") if line.startswith("  ")]
        return [Read("\n".join(self._lines), (), yaml.safe_load(x)).results[name] for x in lines]
