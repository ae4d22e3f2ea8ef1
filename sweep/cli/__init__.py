"""The `sweep` command. Each subcommand imports what it needs, so that `--help` is quick."""

import atexit
import gc
import io
import sys
from importlib import metadata
from typing import Annotated

import typer

from sweep.cli import cluster, config, driver, results, trials
from sweep.cli.options import command
from sweep.config import registry
from sweep.imports import product_imports

app = typer.Typer(
    help="From a hyperparameter sweep to a conclusion that holds. Try `sweep run demo`.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"sweeplab {metadata.version('sweeplab')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def _with_manners(context: typer.Context) -> None:
    context.with_resource(command())


for module in (driver, trials, results, config, cluster):
    app.add_typer(module.app)
app.add_typer(config.data_app, name="data")
with product_imports():
    for name, group in registry.commands().items():
        app.add_typer(group, name=name, callback=_with_manners)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a locale may lack letters that a user's text has
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(gc.freeze)  # or else Python would walk all that was imported before it exits
    gc.set_threshold(200_000)  # nearly all objects come from imports and figures, and stay
    app(prog_name="sweep")
