"""Progress: a live panel on a terminal, one bar in a notebook, and plain lines anywhere else."""

import sys
import time
from typing import Any, Self

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from sweep import events
from sweep.scheduler.scheduler import Scheduler
from sweep.screen import count, duration, err, say
from sweep.store.status import seconds_left
from sweep.values import brief

_LIVE_SECONDS = 0.25
_HEARTBEAT_SECONDS = 60
_MAX_ROWS = 12


class Progress:
    def __init__(self, scheduler: Scheduler) -> None:
        self._labels = {trial.key: trial.label for trial in scheduler.trials}
        self._state = scheduler.state
        self._scheduler = scheduler
        settled = self._labels.keys() - scheduler.unsettled
        self._pruned = sum(self._state[key].status == "pruned" for key in settled)
        self._live = Live(console=err, auto_refresh=False, transient=True)
        self._is_live = err.is_jupyter or (err.is_terminal and not err.is_dumb_terminal)
        self._output: Any = None
        self._shown = time.monotonic()
        self._estimate: tuple[float, float | None] = (0, None)

    def __enter__(self) -> Self:
        if err.is_jupyter:  # where Rich's own live display needs ipywidgets
            self._output = sys.modules["IPython.display"].display(self._bar(), display_id=True)
        elif self._is_live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        if self._output:
            self._output.update(self._bar())

    def announce(self, decisions: list[events.Event]) -> None:
        for event in decisions:
            match event:
                case events.Scheduled(slots=slots, each=each) if slots:
                    say(f"Running {slots} at a time, each on {each}.")
                case events.Waiting():
                    say(f"Waiting for {event.node_wanted}.", "yellow")
                case events.Looked():
                    say(f"After {event.draws} draws, the answer is {event.reason or 'still open'}.")
                case events.Finished(trial=key):
                    self._tell(key, f"finished in {duration(self._state[key].seconds)}")
                case events.Pruned(trial=key):
                    point, self._pruned = self._state[key].latest_point, self._pruned + 1
                    news = "was stopped" if event.is_stopped else "was pruned"
                    self._tell(key, f"{news} at step {point[0]}" if point else news)
                case events.Displaced(trial=key, error=str(error)):
                    news = f"will resume, since a trial on its card may have caused this: {error}"
                    self._tell(key, news.splitlines()[0], "yellow")
                case events.Displaced(trial=key):
                    self._tell(key, "lost its worker, and will go on with another", "yellow")
                case events.Failed() | events.Retrying():
                    verb = "failed" if isinstance(event, events.Failed) else "will be retried"
                    self._tell(event.trial, f"{verb}: {event.error.splitlines()[0]}", "red")

    def _tell(self, key: str, news: str, style: str | None = None) -> None:
        if not self._is_live:
            say(f"[{self._counts()}] {self._labels.get(key, key)} {news}")
            self._shown = time.monotonic()
        elif style:
            say(f"{self._labels.get(key, key)} {news}", style)

    def tick(self) -> None:
        interval = _LIVE_SECONDS if self._is_live else _HEARTBEAT_SECONDS
        if time.monotonic() - self._shown < interval:
            return
        self._shown = time.monotonic()
        if self._output:
            self._output.update(self._bar())
        elif self._is_live:
            self._live.update(self._panel(), refresh=True)
        else:
            running = [" ".join(row).strip() for row in self._running()]
            say(f"[{self._counts()}] {'; '.join(running)}")

    def _bar(self) -> RenderableType:
        total = len(self._labels)
        head = Table.grid(padding=(0, 2))
        bar = ProgressBar(total, total - len(self._scheduler.unsettled), width=24)
        head.add_row(bar, Text(self._counts()))
        return head

    def _panel(self) -> RenderableType:
        rows = self._running()
        width = max((len(label) for label, _, _ in rows), default=0)
        lines = [
            Text.assemble(f"  {label:{width}}  ", (f"{age:>7}  ", "dim"), latest)
            for label, age, latest in rows
        ]
        for line in lines:
            line.truncate(err.width, overflow="ellipsis")
        return Group(self._bar(), *lines)

    def _counts(self) -> str:
        total, failed = len(self._labels), len(self._scheduler.queue.failed)
        parts = [
            f"{total - len(self._scheduler.unsettled) - failed - self._pruned}/{total} finished"
        ]
        if self._pruned:
            parts.append(f"{self._pruned} pruned")
        if failed:
            parts.append(f"{failed} failed")
        if self._scheduler.unsettled:
            parts.append(f"{len(self._state.running)} running")
            if (stopping := self._scheduler.stopping) and stopping.to_come and not stopping.reason:
                parts.append(f"next look after {stopping.to_come[0]} draws")
            if self._state.waiting:
                parts.append(f"waiting for {self._state.waiting}")
            elif (left := self._time_left()) and left >= 1:
                parts.append(f"about {duration(left)} left")
        return ", ".join(parts)

    def _time_left(self) -> float | None:
        # The estimate visits every trial, so a large sweep renews it less often.
        when, left = self._estimate
        if time.monotonic() - when > len(self._labels) / 1000:
            left = seconds_left(self._state, self._labels, self._scheduler.unsettled)
            self._estimate = time.monotonic(), left
        return left

    def _running(self) -> list[tuple[str, str, str]]:
        keys = sorted(self._state.running, key=lambda key: self._state[key].last_started)
        rows = []
        for key in keys[:_MAX_ROWS]:
            record, latest = self._state[key], ""
            if record.latest_point:
                step, values = record.latest_point
                shown = [f"{name} {brief(value)}" for name, value in list(values.items())[:4]]
                latest = f"step {step}: {', '.join(shown)}"
            rows.append((self._labels[key], duration(time.time() - record.last_started), latest))
        if len(keys) > _MAX_ROWS:
            rows.append((f"and {count(len(keys) - _MAX_ROWS, 'other')}", "", ""))
        return rows
