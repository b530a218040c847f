"""Which draws lie at each mode that the search found, or have a component at each site."""

import math

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.methods.modes.proposals import atlas_of, sites_of
from mixstudy.methods.modes.search import search_modes
from mixstudy.model.data import Units
from mixstudy.model.points import point_size
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.model.table import MixtureTable, read_mixture
from mixstudy.moves.coordinates import write_point
from mixstudy.moves.leap import Atlas, squared_distance
from mixstudy.numerics.arrays import Bools
from mixstudy.numerics.jit import kernel

_REACH = 4.0  # standard deviations


class Places:
    def __init__(self, job: Job, known_k: int | None) -> None:
        search = search_modes(job, known_k)
        self._prior, self._units = search.prior, job.units
        self._atlas, self._sites = atlas_of(search, 0), sites_of(search)

    def visits(self, table: MixtureTable) -> Bools:
        """(place, draw): the modes, then the sites. The table's unused entries must be NaN."""
        at_modes = np.zeros((len(self._atlas.k), len(table.k)), bool)
        _mark_modes(self._prior, self._atlas, table, self._units, at_modes)
        center, scale, _ = self._units
        with np.errstate(divide="ignore"):
            log_odds = np.log(table.weight) - np.log1p(-np.minimum(table.weight, 1))
        own = np.stack(
            [log_odds, (table.mean - center) / scale, np.log(table.variance / scale**2)], -1
        )
        at_sites = [
            (np.abs(own - self._sites.center[site]) < _REACH * self._sites.spread[site])
            .all(-1)
            .any(0)
            for site in range(self._sites.count)
        ]
        return np.vstack([at_modes, *at_sites])

    def describe(self, place: int) -> str:
        (center, scale, _), atlas = self._units, self._atlas
        if place >= len(atlas.k):
            _, mean, log_variance = self._sites.center[place - len(atlas.k)]
            sd = math.exp(log_variance / 2) * scale
            return f"a mode with a narrow component (mean {mean * scale + center:.4g}, sd {sd:.2g})"
        means = atlas.center[place, atlas.k[place] : 2 * atlas.k[place]] * scale + center
        return f"a mode with the means {', '.join(f'{mean:.4g}' for mean in means)}"


@kernel
def _mark_modes(
    prior: StandardPrior, atlas: Atlas, table: MixtureTable, units: Units, visits: Bools
) -> None:
    for draw in range(len(table.k)):
        k, is_read = table.k[draw], False
        for mode in range(len(atlas.k)):
            if atlas.k[mode] != k:
                continue
            if not is_read:
                read_mixture(atlas.proposed, table, draw, units)
                write_point(prior, atlas.proposed, atlas.point, 0.0)
            size, is_read = point_size(prior, k), True
            distance = squared_distance(prior, atlas, mode)[0]
            visits[mode, draw] = distance < size + _REACH * math.sqrt(2 * size)
