"""The commands that read a results folder: `summary` and `report`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mixstudy.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

    from mixstudy_analysis import Example

HEADLINE_ROWS = 60

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A study's results folder.")]


@contextmanager
def _as_input_errors() -> Iterator[None]:
    """The analysis package knows nothing of the harness, and refuses input with ValueError."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error


def _warn_if_unfinished(cube: "xr.Dataset") -> None:
    from mixstudy_analysis.progress import progress

    if notice := progress(cube).unfinished_notice():
        print(notice, file=sys.stderr)


def print_headline(cube: "xr.Dataset") -> None:
    """Print a short table of the main measures."""
    from mixstudy_analysis import summarize
    from mixstudy_analysis.tables.contents import HEADLINE, headline, label_columns
    from mixstudy_analysis.tables.formats import as_plain_text

    measures = summarize(cube, [*HEADLINE, "failure_rate"])
    print(as_plain_text(headline(measures, label_columns(cube), HEADLINE_ROWS)))
    print("Monte Carlo standard errors are in parentheses; a smaller denominator is in brackets.")


def summary(
    folder: Folder,
    csv: Annotated[
        bool, typer.Option("--csv", help="Print every measure as CSV, with all its digits.")
    ] = False,
    long: Annotated[
        bool, typer.Option("--long", help="Print each fit's estimates as CSV, for R's rsimsum.")
    ] = False,
) -> None:
    """Print a study's measures with their Monte Carlo standard errors."""
    from mixstudy import load
    from mixstudy_analysis import long_tables, summarize
    from mixstudy_analysis.csvfile import write_csv
    from mixstudy_analysis.tables.contents import LEGEND, label_columns, measure_tables
    from mixstudy_analysis.tables.formats import as_plain_text

    cube = load(folder)
    _warn_if_unfinished(cube)
    with _as_input_errors():
        if long:
            for position, block in enumerate(long_tables(cube)):
                write_csv(block, sys.stdout, header=position == 0)
        elif csv:
            write_csv(summarize(cube), sys.stdout)
        else:
            for table in measure_tables(summarize(cube), label_columns(cube), components=False):
                print(f"{table.title}\n{as_plain_text(table)}\n")
            print(LEGEND)


def _replay_examples(folder: Path, cube: "xr.Dataset") -> "tuple[list[Example], list[str]]":
    """Samples for the figure of predictive densities, and a note on any that replay refuses."""
    from mixstudy.study.replay import example
    from mixstudy_analysis.examples import choose_examples

    examples, notes = [], []
    for cell, replicate, methods in choose_examples(cube):
        try:
            examples.append(example(folder, cell, replicate, methods))
        except InputError as error:
            notes.append(f"Predictive densities are left out where replay is refused: {error}")
    return examples, list(dict.fromkeys(notes))


def report(folder: Folder) -> None:
    """Write DIR/report: an HTML page, with its figures and tables as files."""
    from mixstudy import load
    from mixstudy_analysis import write_report

    cube = load(folder)
    _warn_if_unfinished(cube)
    examples, notes = _replay_examples(folder, cube)
    for note in notes:
        print(note, file=sys.stderr)
    try:
        with _as_input_errors():
            page = write_report(cube, folder / "report", examples, notes)
    except OSError as error:
        raise InputError(f"cannot write the report: {error}") from error
    print(f"Report: {page}\nFigures: {page.parent / 'figures'}\nTables: {page.parent / 'tables'}")
