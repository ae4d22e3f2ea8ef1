"""The `sweep` command. Each subcommand imports what it needs, so that `--help` is quick."""

import io
import sys

import typer

from sweep.cli import analysing, cluster, data, planning, running
from sweep.cli.parts import command
from sweep.loading import registry
from sweep.loading.imports import product_imports

app = typer.Typer(
    help="From a hyperparameter sweep to a conclusion that holds. Try `sweep run demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _with_manners(context: typer.Context) -> None:
    context.with_resource(command())


for module in (planning, running, cluster, analysing):
    app.add_typer(module.app)
app.add_typer(data.app, name="data")
with product_imports():
    for name, group in registry.commands().items():
        app.add_typer(group, name=name, callback=_with_manners)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a locale may lack letters that a user's text has
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="sweep")
