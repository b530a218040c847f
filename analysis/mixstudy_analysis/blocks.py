"""Read a cube a block at a time, so that memory does not grow with the study."""

from collections.abc import Collection, Iterator
from itertools import product

import dask.threaded
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from mixstudy_analysis.layout import DIMENSIONS, OK, UNRELIABLE
from mixstudy_analysis.posteriors import CountPosterior, Floats

BLOCK_FITS = 50_000

Region = dict[str, slice]


def regions(cube: xr.Dataset) -> Iterator[Region]:
    """Boxes that tile the cube, each made of whole chunks where the cube is chunked."""
    status = cube["status"]
    chunks = {name: max(sizes) for name, sizes in status.chunksizes.items()}
    step = {name: chunks.get(name, 1) for name in DIMENSIONS}
    for name in reversed(DIMENSIONS):
        room = max(1, BLOCK_FITS // int(np.prod(list(step.values()))))
        step[name] = min(status.sizes[name], step[name] * room)
    for corner in product(*(range(0, status.sizes[name], step[name]) for name in DIMENSIONS)):
        yield {
            name: slice(start, start + step[name])
            for name, start in zip(DIMENSIONS, corner, strict=True)
        }


class Fits:
    """One block in memory. Arrays run over the nine dimensions, then k or component."""

    def __init__(self, cube: xr.Dataset, region: Region, variables: Collection[str]) -> None:
        block = cube[list({"status", *variables})].isel(region)
        # Read here, even if a cluster is the default scheduler: it may not see this disk.
        self._block = block.compute(scheduler=dask.threaded.get).transpose(*DIMENSIONS, ...)
        self._posteriors: dict[str, CountPosterior] = {}
        self.status = self._block["status"].to_numpy()
        self.finished: NDArray[np.bool_] = (self.status == OK) | (self.status == UNRELIABLE)

    def __getitem__(self, name: str) -> Floats:
        """A variable, NaN unless the fit finished: a killed run may leave values unflagged."""
        values = self._block[name].to_numpy()
        finished = self.finished if values.ndim == self.finished.ndim else self.finished[..., None]
        return np.where(finished, values.astype(np.float64, copy=False), np.nan)

    def posterior(self, name: str, truth: str) -> CountPosterior:
        if name not in self._posteriors:
            self._posteriors[name] = CountPosterior(self[name], self[truth])
        return self._posteriors[name]
