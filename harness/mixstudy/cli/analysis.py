"""The commands that read a results folder: `summary` and `report`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mixstudy.errors import InputError

if TYPE_CHECKING:
    from mixstudy_analysis import Example
    from mixstudy_analysis.arms import Arms, Cube

HEADLINE_ROWS, SUMMARY_ROWS = 60, 1000

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A study's results folder.")]
Select = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FACTOR=A,B", help="Keep these levels of a factor, arm or swept number. Repeatable."
    ),
]
Baseline = Annotated[
    str | None, typer.Option(metavar="METHOD", help="Show paired differences from this method.")
]


@contextmanager
def as_input_errors() -> Iterator[None]:
    """The analysis package knows nothing of the harness, and has an error class of its own."""
    from mixstudy_analysis import AnalysisError

    try:
        yield
    except AnalysisError as error:
        raise InputError(str(error)) from error


def _assignments(option: str, given: list[str] | None, form: str) -> Iterator[tuple[str, str]]:
    for text in given or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise InputError(f"{option} takes {form}, not {text!r}")
        yield name, value


def _selection(arms: "Arms", given: list[str] | None) -> dict[str, list[str]]:
    selection: dict[str, list[str]] = {}
    for factor, text in _assignments("--select", given, "FACTOR=A,B"):
        # A label may itself hold a comma.
        levels = [text] if text in arms.levels(factor) else text.split(",")
        selection.setdefault(factor, []).extend(level.strip() for level in levels if level.strip())
    return selection


def _open(folder: Path, select: list[str] | None) -> "tuple[Arms, dict[str, list[str]]]":
    """A study and what to select of it, after a warning if that part is unfinished."""
    from mixstudy import load
    from mixstudy_analysis.arms import Arms
    from mixstudy_analysis.progress import progress

    whole = Arms.of(load(folder))
    selection = _selection(whole, select)
    _warn(progress(whole.select(selection)).unfinished_notice())
    return whole, selection


def _warn(notice: str) -> None:
    if notice:
        print(notice, file=sys.stderr)


def print_headline(cube: "Cube") -> None:
    """Print a short table of the main measures."""
    from mixstudy_analysis import summarize
    from mixstudy_analysis.arms import Arms
    from mixstudy_analysis.limit import LIMIT_MEASURES, limit_notice
    from mixstudy_analysis.measures import available
    from mixstudy_analysis.tables.formats import as_plain_text
    from mixstudy_analysis.tables.topics import HEADLINE, headline

    arms = Arms.of(cube)
    wanted = {*HEADLINE, *LIMIT_MEASURES, "failure_rate"}
    measures = summarize(arms, [name for name in available(arms) if name in wanted])
    print(as_plain_text(headline(arms, measures, HEADLINE_ROWS)))
    print("Monte Carlo standard errors are in parentheses; a smaller denominator is in brackets.")
    if notice := limit_notice(arms, measures):
        print(notice)


def _print_tables(arms: "Arms", measure: str | None, baseline: str | None) -> None:
    from mixstudy_analysis import summarize, tabulate
    from mixstudy_analysis.limit import LIMIT_MEASURES, limit_notice
    from mixstudy_analysis.names import Names
    from mixstudy_analysis.tables.contents import LEGEND
    from mixstudy_analysis.tables.formats import as_plain_text
    from mixstudy_analysis.tables.topics import measure_tables

    measures = summarize(arms, LIMIT_MEASURES if measure else None)
    for table in (
        [tabulate(arms, measure, baseline)]
        if measure
        else measure_tables(arms, measures, Names.of(arms), SUMMARY_ROWS, components=False)
    ):
        print(f"{table.title}\n{as_plain_text(table)}\n")
    print(LEGEND)
    if notice := limit_notice(arms, measures):
        print(notice)


def summary(
    folder: Folder,
    csv: Annotated[
        bool, typer.Option("--csv", help="Print every measure as CSV, with all its digits.")
    ] = False,
    long: Annotated[
        bool, typer.Option("--long", help="Print each fit's estimates as CSV, for R's rsimsum.")
    ] = False,
    measure: Annotated[
        str | None, typer.Option(metavar="NAME", help="Print one measure, with methods as columns.")
    ] = None,
    baseline: Baseline = None,
    select: Select = None,
) -> None:
    """Print a study's measures with their Monte Carlo standard errors."""
    from mixstudy_analysis import long_tables, summarize
    from mixstudy_analysis.arms import Arms
    from mixstudy_analysis.csvfile import write_csv
    from mixstudy_analysis.limit import limit_notice

    if baseline and (csv or long or not measure):
        raise InputError("--baseline goes with --measure, and not with --csv or --long")
    if long and measure:
        raise InputError("--long prints every estimand, and takes no --measure")
    with as_input_errors():
        arms = Arms.of(*_open(folder, select))
        if long:
            for position, block in enumerate(long_tables(arms)):
                write_csv(block, sys.stdout, header=position == 0)
        elif csv:
            write_csv(measures := summarize(arms, measure), sys.stdout)
            _warn(limit_notice(arms, measures))
        else:
            _print_tables(arms, measure, baseline)


def _replay_examples(folder: Path, cube: "Cube") -> "tuple[list[Example], list[str]]":
    """Samples for the figure of predictive densities, and a note on any that replay refuses."""
    from mixstudy import examples

    refusals: list[str] = []
    found = examples(folder, cube, refusals)
    notes = (f"Predictive densities are left out where replay is refused: {r}" for r in refusals)
    return found, list(dict.fromkeys(notes))


def report(
    folder: Folder,
    select: Select = None,
    width: Annotated[
        float | None, typer.Option(metavar="MM", help="Every figure's width, in millimetres.")
    ] = None,
    grey: Annotated[bool, typer.Option("--grey", "--gray", help="Draw without colour.")] = False,
    font: Annotated[
        str | None, typer.Option(metavar="NAME", help="An installed font, or serif.")
    ] = None,
    font_size: Annotated[float, typer.Option(metavar="POINTS", help="Of axis titles.")] = 8,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=TEXT", help="A display name, over the spec's. Repeatable."),
    ] = None,
    baseline: Baseline = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write here instead of DIR/report.")
    ] = None,
) -> None:
    """Write DIR/report: an HTML page, with its figures and tables as files."""
    from mixstudy_analysis import write_report
    from mixstudy_analysis.theme import Style

    labels = dict(_assignments("--label", label, "NAME=TEXT"))
    with as_input_errors():
        style: dict[str, Any] = vars(Style(width, grey, font or Style.font, font_size))
        arms, selection = _open(folder, select)
        examples, notes = _replay_examples(folder, arms.select(selection))
        _warn("\n".join(notes))
        target = out or folder / "report"
        try:
            page = write_report(
                arms, target, examples, notes, baseline, select=selection, labels=labels, **style
            )
        except OSError as error:
            raise InputError(f"cannot write the report: {error}") from error
    print(f"Report: {page}\nFigures: {page.parent / 'figures'}\nTables: {page.parent / 'tables'}")
