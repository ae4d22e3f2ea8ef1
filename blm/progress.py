"""Progress through many sentences, on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console


@contextmanager
def progress_bar(title: str, done: int, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and a line for each tenth anywhere else.

    Yields a function that takes the number of sentences just finished.
    """
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    is_live = console.is_terminal and not console.is_dumb_terminal
    console.print(f"{title}: {total - done:,} sentences" + (f", {done:,} cached" if done else ""))
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    bar = progress.Progress(*columns, console=console, transient=True, speed_estimate_period=120)
    task = bar.add_task(title, total=total, completed=done)

    def advance(count: int) -> None:
        nonlocal done
        bar.advance(task, count)
        if not is_live and 10 * (done + count) // total > 10 * done // total:
            console.print(f"[{done + count:,}/{total:,}]")
        done += count

    if is_live:
        bar.start()
    try:
        yield advance
    finally:
        if is_live:
            bar.stop()
