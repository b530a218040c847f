"""The command `replay`."""

from pathlib import Path
from typing import Annotated

import typer

from mixstudy.cli.analysis import as_input_errors
from mixstudy.errors import InputError


def _folder_and_levels(words: list[str]) -> tuple[Path, dict[str, str]]:
    """The factors are the study's own, so they cannot be declared as options."""
    folders, levels, remaining = [], {}, iter(words)
    for word in remaining:
        if not word.startswith("--"):
            folders.append(word)
            continue
        name, equals, value = word.removeprefix("--").partition("=")
        if (label := value if equals else next(remaining, None)) is None:
            raise InputError(f"{word} needs a label")
        levels[name.replace("-", "_")] = label
    if len(folders) != 1:
        raise InputError("give one results folder, and each level as --FACTOR LABEL")
    return Path(folders[0]), levels


def replay(
    words: Annotated[list[str], typer.Argument(metavar="DIR [--FACTOR LABEL]...")],
    replicate: Annotated[int, typer.Option(help="Counted from 0.")] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The figure; by default under DIR/report.")
    ] = None,
) -> None:
    """Compute one fit again, check it against the cube, and plot it.

    Name the fit with --arm, --method, --n, --means, --prior or any other factor of the study, or
    with a swept number such as --means-spacing. Whatever has only one level may be left out.
    """
    import numpy as np

    from mixstudy.study.examples import as_example
    from mixstudy.study.replay import Replayer
    from mixstudy.variables import VARIABLES
    from mixstudy_analysis import plot

    folder, levels = _folder_and_levels(words)
    replayer = Replayer(folder)
    number = replayer.locate(replicate, levels)
    fit, grid = replayer.replay(number), replayer.layout.grid_of(number)
    cell = ({"arm": grid.arm} if replayer.layout.has_arms else {}) | grid.labels_of(number)
    method, _ = cell.pop("method"), cell.pop("replicate")
    place = [replayer.manifest.arms[grid.arm].storage.group, *map(str, grid.index_of(number))]
    figure = out or folder / "report" / f"replay-{'-'.join(filter(None, place))}.png"
    figure.parent.mkdir(parents=True, exist_ok=True)
    with as_input_errors():
        plot.predictive([as_example(cell, replicate, {method: fit})]).savefig(figure, dpi=150)
    print(f"Replayed {replayer.layout.name_fit(number)}. It matches the cube.\n")
    for name in (name for name in VARIABLES | fit.values if name in fit.values):
        numbers = np.atleast_1d(fit.values[name])
        padded = name in VARIABLES and VARIABLES[name].zero_padded
        shown = np.trim_zeros(numbers, "b") if padded else numbers
        print(f"{name:25} {' '.join(f'{number:.6g}' for number in shown.flat)}")
    for problem in fit.problems:
        print(f"Unreliable: {problem}")
    print(f"\nThe figure is {figure}.")
