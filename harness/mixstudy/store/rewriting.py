"""Copying stored fits into a cube of another layout, from one folder or from several."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mixstudy.errors import InputError
from mixstudy.numerics.arrays import Bools, Ints
from mixstudy.store.cube import Cube
from mixstudy.store.files import Claim
from mixstudy.store.layout import Layout
from mixstudy.store.metadata import clear_slot
from mixstudy.store.results import Measured, Results, disagreements, finished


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
        index, kept = grid.index_of(fits), Results(fits[:0])
        source = np.zeros(len(fits), int)  # of each kept fit, by its place in the block
        for number, (origin, along) in enumerate(zip(origins, places, strict=True)):
            found = target.fitted(_read(origin, origin.cube.grid.fits_at(along, index), fits))
            if clash := _first_clash(target, kept, found):
                fit, variable = clash
                raise InputError(
                    f"{origins[source[fits.searchsorted(fit)]].cube.folder} and "
                    f"{origin.cube.folder} hold "
                    f"different results for {layout.name_fit(fit)}, in {variable}; a plug-in or "
                    "generator must take all its randomness from `rng`"
                )
            source[fits.searchsorted(found.fits)] = number
            kept = _best_of(kept, found)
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


def _first_clash(target: Cube, kept: Results, found: Results) -> tuple[int, str] | None:
    _, here, there = np.intersect1d(kept.fits, found.fits, assume_unique=True, return_indices=True)
    both = finished(kept.status[here]) & finished(found.status[there])
    if not both.any():
        return None
    one, other = kept.take(here[both]), found.take(there[both])
    lenient = set().union(*map(target.manifest.predated, target.grid.axes["method"]))
    one.measured, other.measured = {}, {}  # so that metrics are compared too, where both have them
    for name, differs in disagreements(one, other, {*lenient, *target.manifest.metrics}).items():
        return int(one.fits[differs.argmax()]), name
    return None


def _best_of(kept: Results, found: Results) -> Results:
    """One result for each fit: a finished one before a failure, with the metrics of either."""
    if not (len(kept.fits) and len(found.fits)):
        return kept if len(kept.fits) else found
    both = Results.join([kept, found])

    def first(preferred: Bools) -> Ints:
        order = np.lexsort((~preferred, both.fits))
        return order[np.unique(both.fits[order], return_index=True)[1]]

    best = both.take(first(finished(both.status)))
    for metric, states in both.measured.items():
        rows = first(states == Measured.DONE)
        done = states[rows] == Measured.DONE
        best.measured[metric][done] = Measured.DONE
        best.values[metric][done] = both.values[metric][rows[done]]
    return best
