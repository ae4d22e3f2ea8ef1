"""The commands that follow a sweep, here or on a cluster."""

from typing import Annotated

import typer

from sweep.cli.parts import AsJson, command

app = typer.Typer()


@app.command()
def status(
    name: Annotated[str | None, typer.Argument(help="A stored sweep. Default: all.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show counts, time left, and why trials failed."""
    with command():
        from dataclasses import asdict

        from sweep import screen
        from sweep.status import status_of
        from sweep.store.folder import home
        from sweep.stored import find_sweep, readable_sweeps
        from sweep.values import strict_json

        sweeps = [find_sweep(name)] if name else readable_sweeps()
        statuses = [status_of(stored.plan, stored.history) for stored in sweeps]
        if as_json:
            print(strict_json(asdict(statuses[0]) if name else [asdict(s) for s in statuses]))
            return
        for each in statuses:
            print(each.headline)
            if each.failures:
                print(f"\n{each.explain_failures()}\n")
        if not statuses:
            screen.say(f"{home()} holds no sweep yet.")
