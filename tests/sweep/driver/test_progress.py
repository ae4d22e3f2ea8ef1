"""What a terminal shows while trials run."""

import io
import time

import pytest
from rich.console import Console
from rich.text import Text

from sweep import screen
from sweep.capture.collector import Logged
from sweep.config.schema import SweepFile
from sweep.driver import progress
from sweep.scheduler.scheduler import Scheduler
from sweep.store.plan import PlannedTrial
from sweep.store.state import State
from sweep.worker.reports import Began, Ended, Fault, Success

HIDE_CURSOR, SHOW_CURSOR, ERASE_LINE = "\x1b[?25l", "\x1b[?25h", "\x1b[2K"


class Terminal:
    def __init__(self, size):
        self.console = Console(file=io.StringIO(), force_terminal=True, width=70, highlight=False)
        trials = [PlannedTrial(str(n), n, 0, {}, f"x=1 #{n}") for n in range(size)]
        file = SweepFile(name="s", study="s", retries=0)
        self.scheduler = Scheduler(file, trials, State(), only_measures=True)

    def happens(self, report, ticket, ago=0):
        self.scheduler.clock = lambda: time.time() - ago
        self.scheduler.receive(ticket, [report])
        return self.scheduler.decisions()[-1:]

    def starts(self, ticket, ago=0):
        self.scheduler.reserve(ticket)
        self.scheduler.take(ticket)
        self.happens(Began(""), ticket, ago)

    @property
    def written(self):
        return self.console.file.getvalue()

    def panel(self):
        latest = Text.from_ansi(self.written.rpartition(ERASE_LINE)[2]).plain
        return [" ".join(line.split()) for line in latest.splitlines()]


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    terminal = Terminal(20)
    for module in (screen, progress):
        monkeypatch.setattr(module, "err", terminal.console)
    monkeypatch.setattr(progress, "_LIVE_SECONDS", 0)
    with progress.Progress(terminal.scheduler) as terminal.progress:
        yield terminal


def test_the_panel_has_counts_time_left_and_each_running_trial_s_latest_point(terminal):
    terminal.starts("0", ago=3600)
    terminal.happens(Ended(Success({})), "0")
    terminal.starts("1", ago=7200)
    terminal.happens(Logged([[3, 0, {"loss": 9.0}], [4, 0, {"loss": 0.123456}]]), "1")
    terminal.progress.tick()
    head, row = terminal.panel()
    # One took an hour, and one is taken to be half way through four: 18 × 2.5 + 2.
    assert head.endswith("1/20 finished, 1 running, about 47h 00m left")
    assert row == "x=1 #1 2h 00m step 4: loss 0.1235"


def test_the_panel_fits_the_screen_however_much_is_running(terminal):
    for n in range(15):
        terminal.starts(str(n), ago=15 - n)
    terminal.happens(Logged([[0, 0, {"long name " * 20: 1.0}]]), "0")
    terminal.progress.tick()
    lines = terminal.panel()
    assert (len(lines), lines[1][-1], lines[-1]) == (14, "…", "and 3 others")


def test_failures_stay_above_the_panel_which_goes_and_gives_the_cursor_back(terminal):
    terminal.starts("0")
    terminal.progress.announce(terminal.happens(Ended(Fault("No.\nMore", "", "bug")), "0"))
    terminal.progress.tick()
    assert terminal.panel()[0].endswith("0/20 finished, 1 failed, 0 running")
    terminal.progress.__exit__()
    assert terminal.written.count("x=1 #0 failed: No.") == 1
    assert terminal.written.rindex(SHOW_CURSOR) > terminal.written.rindex(HIDE_CURSOR)
    assert terminal.panel() == []
