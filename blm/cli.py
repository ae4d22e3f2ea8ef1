"""`sweep blm`."""

import typer

app = typer.Typer(help="Generate and audit language matrices.", no_args_is_help=True)
