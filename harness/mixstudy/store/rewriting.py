"""Copying stored fits into a cube of another layout, from one folder or from several."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mixstudy.errors import InputError
from mixstudy.numerics.arrays import Bools, Ints
from mixstudy.store.cube import Cube
from mixstudy.store.files import Claim
from mixstudy.store.layout import Layout
from mixstudy.store.results import Measured, Results, disagreements, finished
from mixstudy.store.tidying import clear_slot


class Origin(NamedTuple):
    """An arm to copy from."""

    cube: Cube
    keep: Bools | None = None  # by fit of its layout; each must be whole. None keeps all that are
    metrics: frozenset[str] = frozenset()  # those that mean the same in the new cube


def copy_fits(claim: Claim, origins: Sequence[Origin], target: Cube, layout: Layout) -> int:
    """Fill the target's slot, which no manifest points to yet. Returns the number of fits."""
    grid, count = target.grid, 0
    places = [grid.places_in(origin.cube.grid) for origin in origins]
    clear_slot(claim, target)
    for block in grid.blocks() if origins else ():
        fits = grid.fits_in(block).ravel()
        index = grid.index_of(fits)
        parts = [
            target.fitted(_read(origin, origin.cube.grid.fits_at(along, index), fits))
            for origin, along in zip(origins, places, strict=True)
        ]
        kept = parts[0] if len(parts) == 1 else _one_of_each(parts, origins, target, layout)
        with claim.durably():  # the old chunks are about to go
            for _, _, at in grid.by_block(kept.fits):
                target.write(claim, block, at, kept)
        count += len(kept.fits)
    return count


def _read(origin: Origin, theirs: Ints, ours: Ints) -> Results:
    """The origin's results for some fits, under their new numbers."""
    wanted = theirs >= 0
    if origin.keep is not None:
        wanted &= origin.keep[theirs]
    theirs, ours = theirs[wanted], ours[wanted]
    found = origin.cube.read(theirs)
    if origin.keep is not None and len(found.fits) < len(theirs):
        raise InputError(f"{origin.cube.folder} changed while it was being read; try again")
    order = np.argsort(theirs)
    found.fits = ours[order[theirs.searchsorted(found.fits, sorter=order)]]
    for metric in found.measured.keys() - origin.metrics:
        del found.measured[metric], found.values[metric]
    return found


def _one_of_each(
    parts: list[Results], origins: Sequence[Origin], target: Cube, layout: Layout
) -> Results:
    """One result for each fit: a finished one before a failure, with the metrics of any.

    Raises InputError if two finished ones differ.
    """
    every = Results.join(parts)

    def first(preferred: Bools) -> Ints:
        order = np.lexsort((~preferred, every.fits))
        return order[np.unique(every.fits[order], return_index=True)[1]]

    chosen = first(finished(every.status))
    best = every.take(chosen)
    for metric, states in every.measured.items():
        rows = first(states == Measured.DONE)
        done = states[rows] == Measured.DONE
        best.measured[metric][done] = Measured.DONE
        best.values[metric][done] = every.values[metric][rows[done]]

    others = np.setdiff1d(np.flatnonzero(finished(every.status)), chosen)
    rivals = best.fits.searchsorted(every.fits[others])
    one, other = best.take(rivals), every.take(others)
    one.measured, other.measured = {}, {}  # so that metrics are compared too, where both have them
    for name, differs in disagreements(one, other, {*target.predated, *every.measured}).items():
        at, ends = differs.argmax(), np.cumsum([len(part.fits) for part in parts])
        sources = ends.searchsorted([chosen[rivals[at]], others[at]], "right")
        raise InputError(
            f"{' and '.join(str(origins[each].cube.folder) for each in sources)} hold different "
            f"results for {layout.name_fit(int(one.fits[at]))}, in {name}; a plug-in or generator "
            "must take all its randomness from `rng`"
        )
    return best
