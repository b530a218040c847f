"""Where each fit lies. Fits are numbered through a whole study, one arm after another."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixstudy.errors import InputError
from mixstudy.limits import MAX_FITS
from mixstudy.numerics.arrays import Bools, Ints
from mixstudy.store.manifest import Label, Manifest, Plan

STORE = "cube.zarr"
BLOCK_FITS = 25_000

Block = tuple[slice, ...]  # the fits that share a chunk


@dataclass(frozen=True)
class Grid:
    """One arm's cross of factors and replicates."""

    arm: str
    axes: dict[str, list[Label]]
    shape: tuple[int, ...]
    block_shape: tuple[int, ...]
    start: int  # the number of its first fit

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def positions(self) -> dict[str, dict[Label, int]]:
        return {
            factor: {label: at for at, label in enumerate(labels)}
            for factor, labels in self.axes.items()
        }

    def part(self, whole: NDArray[Any]) -> NDArray[Any]:
        """This arm's view of an array that has an entry for each fit of the study."""
        return whole[self.start : self.start + self.size].reshape(self.shape)

    def region(self, labels: Mapping[str, Label]) -> Block:
        """The fits with these labels; none if the arm lacks one of them."""
        chosen = {factor: self.positions[factor].get(label) for factor, label in labels.items()}
        slices = {key: slice(0) if at is None else slice(at, at + 1) for key, at in chosen.items()}
        return tuple(slices.get(factor, slice(None)) for factor in (*self.axes, "replicate"))

    def blocks(self) -> Iterator[Block]:
        """Every block, those of the earliest replicates first."""
        *factors, replicates = (
            [slice(start, min(start + step, size)) for start in range(0, size, step)]
            for size, step in zip(self.shape, self.block_shape, strict=True)
        )
        return ((*cells, some) for some, *cells in product(replicates, *factors))

    def corner(self, block: Block) -> tuple[int, ...]:
        """A block's place among the blocks."""
        return tuple(part.start // step for part, step in zip(block, self.block_shape, strict=True))

    def fits_in(self, block: Block) -> Ints:
        """The number of each fit of a block, in the block's shape."""
        index = np.ix_(*(range(part.start, part.stop) for part in block))
        return np.asarray(self.start + np.ravel_multi_index(index, self.shape), np.int64)

    def index_of(self, fits: Any) -> tuple[Any, ...]:
        return np.unravel_index(fits - self.start, self.shape)

    def by_block(self, fits: Ints) -> Iterator[tuple[Block, Ints, tuple[Ints, ...]]]:
        """Each block that these fits touch, which of them it has, and where in it."""
        index = np.array(self.index_of(fits))
        within = index % np.array(self.block_shape)[:, None]
        for rows in groups(np.ravel_multi_index(tuple(index - within), self.shape)):
            corner = (index[:, rows[0]] - within[:, rows[0]]).tolist()
            edges = zip(corner, self.block_shape, self.shape, strict=True)
            block = tuple(slice(at, min(at + step, size)) for at, step, size in edges)
            yield block, rows, tuple(within[:, rows])

    def labels_of(self, fit: int) -> dict[str, Label]:
        """A fit's label for each factor, and its replicate."""
        rest, replicate = divmod(fit - self.start, self.shape[-1])
        backwards = {}
        for factor, labels in reversed(self.axes.items()):
            rest, at = divmod(rest, len(labels))
            backwards[factor] = labels[at]
        return {factor: backwards[factor] for factor in self.axes} | {"replicate": replicate}

    def fit_of(self, labels: Mapping[str, Label]) -> int:
        """The inverse of `labels_of`. Raises LookupError if there is no such fit."""
        cell = 0
        for factor, positions in self.positions.items():
            cell = cell * len(positions) + positions[labels[factor]]
        return self.start + cell * self.shape[-1] + range(self.shape[-1])[int(labels["replicate"])]

    def places_in(self, other: "Grid") -> list[Ints]:
        """Along each axis, where `other` has each of these labels; -1 where it lacks one."""
        replicates = np.arange(self.shape[-1])
        return [
            *(
                np.array([other.positions[factor].get(label, -1) for label in labels], np.int64)
                for factor, labels in self.axes.items()
            ),
            np.where(replicates < other.shape[-1], replicates, -1),
        ]

    def fits_at(self, places: Sequence[Ints], index: Sequence[Ints]) -> Ints:
        """This grid's numbers for another's fits, given its `places_in` this; -1 if absent."""
        here = np.array([along[at] for along, at in zip(places, index, strict=True)])
        fits = self.start + np.ravel_multi_index(tuple(here), self.shape, mode="clip")
        return np.where((here >= 0).all(axis=0), fits, -1)

    def asked_by(self, plans: Iterable[Plan]) -> Bools:
        asked = np.zeros(self.shape, bool)
        for plan in plans:
            counts = np.array([plan.replicates.get(method, 0) for method in self.axes["method"]])
            chosen = np.arange(self.shape[-1]) < counts[:, None]
            for factor in reversed(list(self.axes)[:-1]):
                labels = set(plan.labels[factor])
                chosen = np.logical_and.outer([at in labels for at in self.axes[factor]], chosen)
            asked |= chosen
        return asked


class Layout:
    def __init__(self, manifest: Manifest) -> None:
        self.has_arms = manifest.has_arms
        self.grids: dict[str, Grid] = {}
        self.size = 0
        for name, arm in sorted(manifest.arms.items(), key=lambda item: label_order(item[0])):
            shape = (*map(len, arm.axes.values()), arm.sizes["replicate"])
            chunks = arm.storage.chunks or choose_chunks(arm.axes, shape[-1])
            block_shape = tuple(chunks[axis] for axis in (*arm.axes, "replicate"))
            self.grids[name] = Grid(name, arm.axes, shape, block_shape, self.size)
            self.size += math.prod(shape)
        check_size(self.size)
        self._in_order = list(self.grids.values())
        self._starts = [grid.start for grid in self._in_order]

    def __iter__(self) -> Iterator[Grid]:
        return iter(self._in_order)

    def grid_of(self, fit: int) -> Grid:
        return self._in_order[bisect_right(self._starts, fit) - 1]

    def by_arm(self, fits: Ints) -> Iterator[tuple[Grid, Ints]]:
        """Each arm that these fits touch, and which of them it has."""
        for rows in groups(np.searchsorted(self._starts, fits, "right")):
            yield self.grid_of(int(fits[rows[0]])), rows

    def asked_by(self, manifest: Manifest, metric: str | None = None) -> Bools:
        """The fits that a manifest plans, or those for which it plans a metric."""
        asked = np.zeros(self.size, bool)
        for name in manifest.arms.keys() & self.grids.keys():
            grid, arm = self.grids[name], manifest.arms[name]
            if list(arm.axes) == list(grid.axes):
                plans = (plan for plan in arm.plans if metric in (None, *plan.metrics))
                grid.part(asked)[...] = grid.asked_by(plans)
        return asked

    def carried(self, values: NDArray[Any], old: "Layout") -> NDArray[Any]:
        """An entry for each fit of `old`, moved to its place here. Other fits get 0."""
        moved = np.zeros(self.size, values.dtype)
        for name in old.grids.keys() & self.grids.keys():
            grid, was = self.grids[name], old.grids[name]
            if list(was.axes) == list(grid.axes):
                places = was.places_in(grid)
                kept = was.part(values)[np.ix_(*(along >= 0 for along in places))]
                grid.part(moved)[np.ix_(*(along[along >= 0] for along in places))] = kept
        return moved

    def name_fit(self, fit: int) -> str:
        """A fit's method, cell and replicate, in words."""
        grid = self.grid_of(fit)
        labels = grid.labels_of(fit)
        method, replicate = labels.pop("method"), labels.pop("replicate")
        cell = {"arm": grid.arm} | labels if self.has_arms else labels
        return f"method {method} on {name_cell(cell)}, replicate {replicate}"


def name_cell(labels: Mapping[str, Label]) -> str:
    return ", ".join(f"{factor}={label}" for factor, label in labels.items())


def groups(keys: NDArray[Any]) -> list[Ints]:
    """The positions of each distinct key."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []


def check_size(fits: int) -> None:
    if fits > MAX_FITS:
        raise InputError(
            f"its cells and replicates make {fits:,} fits, and one study holds at most "
            f"{MAX_FITS:,}; split it into several"
        )


def count_blocks(axes: Mapping[str, Any], replicates: int, chunks: Mapping[str, int]) -> int:
    cells = math.prod(-(-len(labels) // chunks[factor]) for factor, labels in axes.items())
    return cells * -(-replicates // chunks["replicate"])


def choose_chunks(axes: Mapping[str, Any], replicates: int) -> dict[str, int]:
    """As few blocks as will do, each of at most BLOCK_FITS fits."""

    def evenly(size: int, most: int) -> int:
        return -(-size // -(-size // most))

    def leaving_room_for(some: int) -> dict[str, int]:
        chunks, room = {}, BLOCK_FITS // evenly(replicates, some)
        for factor, labels in reversed(list(axes.items())):
            chunks[factor] = evenly(len(labels), room)
            room //= chunks[factor]
        return chunks | {"replicate": evenly(replicates, BLOCK_FITS // math.prod(chunks.values()))}

    tries = map(leaving_room_for, (100, 70, 50, 35, 20))
    return min(tries, key=lambda chunks: count_blocks(axes, replicates, chunks))


_NUMBER = re.compile(r"((?<==)-?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?|[0-9]+)")


def label_order(label: Label) -> tuple[list[Any], str]:
    """A sort key under which k2 comes before k10, and share=0.25 before share=0.5."""
    if not isinstance(label, str):
        return ["", label, ""], ""
    parts = _NUMBER.split(label.casefold())
    return [float(part) if odd % 2 else part for odd, part in enumerate(parts)], label
