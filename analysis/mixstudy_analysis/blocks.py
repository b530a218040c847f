"""Read fits a block at a time: memory does not grow with a study, nor overhead with its arms."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

import dask.array
import dask.base
import dask.core
import dask.threaded
import numpy as np
from numpy.typing import NDArray

from mixstudy_analysis.arms import Arms
from mixstudy_analysis.layout import OK, UNRELIABLE, Arm
from mixstudy_analysis.posteriors import CountPosterior, Floats

BLOCK_FITS = 50_000
ARRAYS_A_GRAPH = 100


class Piece(NamedTuple):
    """A box of one arm's fits."""

    arm: int  # its position among the arms
    box: tuple[range, ...]  # for each factor, and then the replicates


class Batch(NamedTuple):
    """Some cells, and the blocks that together hold all their replicates."""

    cells: NDArray[np.intp]  # rows of `Arms.cells`
    blocks: list[list[Piece]]  # each has a run of fits for every one of the cells, in order


def indices(sides: Sequence[Arms], variable: str, axis: str) -> list[str]:
    """What stands in brackets after the name of each of a variable's columns.

    Arms of scalars fill the first, 1 to k. Vectors fill 1,1 to k,d: component, then coordinate.
    """
    width, d = (max(side.widths[each] for side in sides) for each in (axis, "dimension"))
    coordinates = range(1, d + 1) if any(variable in side.of_vectors for side in sides) else ()
    along = range(1, width + 1)
    return [*map(str, along), *(f"{j},{i}" for j, i in product(along, coordinates))]


def _stored_fits(arm: Arm) -> int:
    return prod(levels.stored for levels in arm.dimensions)


def _tiles(arm: Arm) -> list[list[range]]:
    """Stretches of each dimension, whose boxes are made of whole chunks where it is chunked."""
    chunks = arm.variables["status"].chunksizes
    sizes = [len(levels.labels) for levels in arm.dimensions]
    steps = [
        min(size, max(chunks.get(levels.dimension, [1])))
        for size, levels in zip(sizes, arm.dimensions, strict=True)
    ]
    for at in reversed(range(len(steps))):
        steps[at] = min(sizes[at], steps[at] * max(1, BLOCK_FITS // prod(steps)))
    return [
        [range(size)[start : start + step] for start in range(0, size, step)]
        for size, step in zip(sizes, steps, strict=True)
    ]


def batches(arms: Arms) -> Iterator[Batch]:
    """Small arms share a block, and a large one takes many."""
    small: list[Piece] = []
    held = 0

    def together() -> Batch:
        starts = arms.first_cells
        cells = [np.arange(starts[piece.arm], starts[piece.arm + 1]) for piece in small]
        return Batch(np.concatenate(cells), [small])

    for position, arm in enumerate(arms):
        if (fits := _stored_fits(arm)) <= BLOCK_FITS:
            if held + fits > BLOCK_FITS:
                yield together()
                small, held = [], 0
            small.append(Piece(position, tuple(range(len(x.labels)) for x in arm.dimensions)))
            held += fits
            continue
        *factors, replicates = _tiles(arm)
        for box in product(*factors):
            cells = np.ravel_multi_index(np.ix_(*box), arm.shape).ravel()
            blocks = [[Piece(position, (*box, stretch))] for stretch in replicates]
            yield Batch(arms.first_cells[position] + cells, blocks)
    if small:
        yield together()


class Fits:
    """One block in memory. Arrays run over the fits, and then over their `indices`."""

    def __init__(
        self, values: dict[str, Floats], runs: NDArray[np.intp], columns: dict[str, list[str]]
    ) -> None:
        self.columns = columns  # of each variable that has several
        self.runs = runs  # how many fits in a row belong to each cell
        self.status = values.pop("status")
        self.planned = values.pop("planned", np.zeros(len(self.status))) == 1
        self.finished: NDArray[np.bool_] = (self.status == OK) | (self.status == UNRELIABLE)
        for array in values.values():
            array[~self.finished] = np.nan  # a killed run may leave values unflagged
        self._values = values
        self._posteriors: dict[str, CountPosterior] = {}

    def __getitem__(self, name: str) -> Floats:
        """A variable: NaN unless the fit finished, and all NaN if the cube lacks it."""
        return self._values[name] if name in self._values else np.full(len(self.status), np.nan)

    def posterior(self, name: str, truth: str) -> CountPosterior:
        if name not in self._posteriors:
            is_point = self["point_estimate"] == 1
            self._posteriors[name] = CountPosterior(self[name], self[truth], is_point)
        return self._posteriors[name]


class _Reading:
    """The unread variables of one piece, and how to flatten them once they are read."""

    def __init__(self, arm: Arm, box: tuple[range, ...], names: Collection[str]) -> None:
        self._arm = arm
        self._dimensions = [levels.dimension for levels in arm.dimensions]
        wanted = [
            levels.positions[stretch.start : stretch.stop]
            for levels, stretch in zip(arm.dimensions, box, strict=True)
        ]
        self.variables = {name: arm.variables[name] for name in names if name in arm.variables}
        self._rows: Any = slice(None)
        if _stored_fits(arm) > BLOCK_FITS:
            where = dict(zip(self._dimensions, map(_indexer, wanted), strict=True))
            self.variables = {
                name: variable.isel(where, missing_dims="ignore")
                for name, variable in self.variables.items()
            }
        elif wanted != [range(levels.stored) for levels in arm.dimensions]:
            # Slicing a lazy array costs more than reading a small one whole.
            stored = [levels.stored for levels in arm.dimensions]
            self._rows = np.ravel_multi_index(np.ix_(*wanted), stored).ravel()

    def place(self, name: str, values: NDArray[Any], into: Floats, columns: dict[str, int]) -> None:
        axis, own = self._arm.axis_of[name], self.variables[name].dims
        axes = [x for x in (axis, "dimension") if x and x in own]
        ordered = values.transpose([own.index(x) for x in (*self._dimensions, *axes) if x in own])
        if axis is None:
            into[:] = ordered.ravel()[self._rows]
        elif labels := list(product(*(map(str, self._arm.axes[x]) for x in axes))):
            places = _indexer([columns[",".join(label)] for label in labels])
            into[:, places] = ordered.reshape(-1, len(labels))[self._rows]


def _indexer(positions: Sequence[int]) -> slice | list[int]:
    first, end = positions[0], positions[-1] + 1
    return slice(first, end) if list(positions) == list(range(first, end)) else list(positions)


def _computed(arrays: Sequence[Any]) -> list[Any]:
    """Read here, even if a cluster is the default scheduler: it may not see this disk.

    Dask's optimiser takes time by the square of the number of arrays, of which many small arms
    have thousands. An array that is one task has nothing to optimise, and is run as it stands.
    """
    tasks, single, rest = {}, {}, {}
    for position, array in enumerate(arrays):
        if isinstance(array, dask.array.Array):
            if array.npartitions == 1 and len(array.dask.layers) == 1 == len(array.dask):
                tasks.update(array.dask.layers[array.name])
                single[position] = (array.name, *[0] * array.ndim)
            else:
                rest[position] = array
    found = dict(zip(single, dask.core.get(tasks, list(single.values())), strict=True))
    places = list(rest)
    for start in range(0, len(places), ARRAYS_A_GRAPH):
        some = places[start : start + ARRAYS_A_GRAPH]
        values = dask.base.compute(*map(rest.get, some), scheduler=dask.threaded.get)
        found.update(zip(some, values, strict=True))
    return [found.get(position, array) for position, array in enumerate(arrays)]


def read(sides: Sequence[Arms], block: Sequence[Piece], names: Collection[str]) -> list[Fits]:
    """The same block of each of several views, whose arms match in shape."""
    axis_of = {name: axis for side in sides for name, axis in side.axis_of.items()}
    held = [name for name in {"status", *names} if name in axis_of]
    readings = [[_Reading(side.members[at], box, held) for at, box in block] for side in sides]
    lazy = [each.data for side in readings for part in side for each in part.variables.values()]
    arrays = iter(_computed(lazy))
    runs = np.repeat(
        [len(box[-1]) for _, box in block], [prod(map(len, box[:-1])) for _, box in block]
    )
    columns = {name: indices(sides, name, axis) for name in held if (axis := axis_of[name])}
    places = {name: {x: at for at, x in enumerate(columns.get(name, ()))} for name in held}
    shapes = {name: (len(columns[name]),) if name in columns else () for name in held}
    fits = []
    for side in readings:
        values = {name: np.full((runs.sum(), *shapes[name]), np.nan) for name in held}
        end = 0
        for part, (_, box) in zip(side, block, strict=True):
            start, end = end, end + prod(map(len, box))
            for name in part.variables:
                part.place(name, np.asarray(next(arrays)), values[name][start:end], places[name])
        fits.append(Fits(values, runs, columns))
    return fits


def each_block(arms: Arms, names: Collection[str]) -> Iterator[tuple[Batch, list[Piece], Fits]]:
    for batch in batches(arms):
        for block in batch.blocks:
            yield batch, block, read([arms], block, names)[0]
