"""The command line. Commands import what they need when they run, so that --help is instant."""

import sys

import typer

from mixstudy.cli import analysis
from mixstudy.errors import InputError

app = typer.Typer(
    help="Monte Carlo studies of Bayesian normal mixtures.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(analysis.summary)
app.command()(analysis.report)


def main() -> None:
    try:
        app()
    except InputError as error:
        print(f"mixstudy: {error}", file=sys.stderr)
        sys.exit(2)
