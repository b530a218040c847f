"""Which draws lie at each mode that the search found, or have a component at each site."""

import math

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.methods.modes.proposals import atlas_of, sites_of
from mixstudy.methods.modes.search import search_modes
from mixstudy.model.components import to_point
from mixstudy.model.mixture import Mixture, component_at
from mixstudy.model.points import point_size
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.model.table import MixtureTable, read_mixture
from mixstudy.model.units import Units
from mixstudy.moves.chain import Sites
from mixstudy.moves.coordinates import write_point
from mixstudy.moves.leap import Atlas, can_leap, squared_distance
from mixstudy.numerics.arrays import Bools, Floats
from mixstudy.numerics.jit import inline, kernel

_REACH = 4.0  # standard deviations


class Places:
    def __init__(self, job: Job, known_k: int | None) -> None:
        search = search_modes(job, known_k)
        self._prior, self._units = search.prior, job.units
        self._atlas, self._sites = atlas_of(search, 0), sites_of(search)

    def visits(self, table: MixtureTable) -> Bools:
        """(place, draw): the modes, then the sites."""
        visits = np.zeros((len(self._atlas.k) + self._sites.count, len(table.k)), bool)
        _mark_places(self._prior, self._atlas, self._sites, table, self._units, visits)
        return visits

    def describe(self, place: int) -> str:
        atlas, d = self._atlas, int(self._prior.d)
        if place >= len(atlas.k):
            site = self._sites.center[place - len(atlas.k)]
            sd = math.exp(site[1 + d] / 2) * np.ravel(self._units.scale)[0]
            mean = self._written(site[1 : 1 + d])
            return f"a mode with a narrow component (mean {mean}, sd {sd:.2g})"
        means = atlas.center[place, (k := atlas.k[place]) : (1 + d) * k].reshape(d, k)
        return f"a mode with the means {', '.join(map(self._written, means.T))}"

    def _written(self, mean: Floats) -> str:
        text = ", ".join(f"{each:.4g}" for each in mean * self._units.scale + self._units.center)
        return f"({text})" if len(mean) > 1 else text


@inline
def _mark_sites(prior: StandardPrior, mixture: Mixture, sites: Sites, visits: Bools) -> None:
    for j in range(mixture.k if sites.count else 0):
        sites.point[0] = math.log(mixture.weight[j]) - math.log1p(-min(mixture.weight[j], 1.0))
        to_point(prior, mixture, component_at(mixture, j), sites.point, 1, 0)
        for site in range(sites.count):
            is_near = True
            for at in range(prior.parameters):
                gap = abs(sites.point[at] - sites.center[site, at])
                is_near &= gap < _REACH * sites.spread[site, at]
            visits[site] |= is_near


@kernel
def _mark_places(
    prior: StandardPrior,
    atlas: Atlas,
    sites: Sites,
    table: MixtureTable,
    units: Units,
    visits: Bools,
) -> None:
    for draw in range(len(table.k)):
        read_mixture(atlas.proposed, table, draw, units)
        _mark_sites(prior, atlas.proposed, sites, visits[len(atlas.k) :, draw])
        size, is_written = point_size(prior, table.k[draw]), False
        for mode in range(len(atlas.k) if can_leap(prior) else 0):
            if atlas.k[mode] != table.k[draw]:
                continue
            if not is_written:
                write_point(prior, atlas.proposed, atlas.point, 0.0)
            distance, is_written = squared_distance(prior, atlas, mode)[0], True
            visits[mode, draw] = distance < size + _REACH * math.sqrt(2 * size)
