"""The command line. Commands import what they need when they run, so that --help is instant."""

import gc
import sys
import warnings
from typing import Annotated

import typer

import mixstudy
from mixstudy.cli import analysis, fit, replay, studies, validate
from mixstudy.errors import InputError
from mixstudy.execution.stopping import RunStopped
from mixstudy.terminal import harden_streams, say

_OBJECTS_A_COLLECTION = 100_000

app = typer.Typer(
    help="Monte Carlo studies of Bayesian normal mixtures.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(studies.init)
app.command()(studies.plan)
app.command()(studies.run)
app.command()(studies.status)
app.command()(analysis.summary)
app.command()(analysis.report)
app.command(context_settings={"ignore_unknown_options": True})(replay.replay)
app.command()(studies.merge)
app.command()(studies.drop)
app.command()(fit.fit)
app.command()(validate.validate)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mixstudy {mixstudy.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    harden_streams()
    warnings.showwarning = lambda message, *_, **__: say(str(message))
    # Collecting garbage among the libraries' many objects would take a fifth of a short command.
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    try:
        app(prog_name="mixstudy")
    except InputError as error:
        say(str(error))
        sys.exit(2)
    except (OSError, RunStopped) as error:
        say(str(error))
        sys.exit(1)
    finally:
        gc.freeze()
