"""What the moves take from a search: an atlas to leap by, and sites for births."""

import math

import numpy as np

from mixstudy.methods.modes.search import LARGEST_K, Mode, Search
from mixstudy.model.components import new_mixture
from mixstudy.model.mixture import CAPACITY, Mixture
from mixstudy.model.units import Units
from mixstudy.moves.chain import MOST_SITES, Sites, width_of
from mixstudy.moves.leap import FREEDOM, Atlas

MOST_MODES = 16
_MOST_ENTRIES = 20_000_000  # of all their matrices
_NARROW = math.log(1 / 16)  # of the variance of the mode's widest component


def new_atlas(
    modes: list[Mode], log_shares: list[float], n: int, period: int, room: Mixture
) -> Atlas:
    """Light modes are aimed at more than their share, since that is only roughly known."""
    modes, size = modes[:MOST_MODES], max((len(mode.center) for mode in modes), default=0)
    center, spread = np.zeros((2, len(modes), size))
    root, log_constant = np.zeros((len(modes), size, size)), np.zeros(len(modes))
    for at, mode in enumerate(modes):
        own = len(mode.center)
        center[at, :own], spread[at, :own], root[at, :own, :own] = (
            mode.center,
            mode.spread,
            mode.root,
        )
        log_constant[at] = math.lgamma((FREEDOM + own) / 2) - math.lgamma(FREEDOM / 2)
        log_constant[at] -= own / 2 * math.log(FREEDOM / 2) + mode.log_volume
    chance = np.array([math.exp((each - log_shares[0]) / 3) for each in log_shares[:MOST_MODES]])
    k = np.array([mode.k for mode in modes], np.int64)
    work = room, np.zeros(size), np.zeros(size), np.zeros((2, CAPACITY), np.int64)
    return Atlas(
        period, n, k, chance / math.fsum(chance), log_constant, center, spread, root, *work
    )


def atlas_of(search: Search, period: int, k: int | None = None) -> Atlas:
    modes = search.ranked(k)
    modes = modes[: max(_MOST_ENTRIES // max((mode.root.size for mode in modes), default=1), 1)]
    return new_atlas(
        modes,
        [m.log_mass if k else search.log_share(m) for m in modes],
        search.n,
        period,
        new_mixture(search.units, search.prior),
    )


def no_atlas(units: Units) -> Atlas:
    return new_atlas([], [], 0, 0, new_mixture(units))


def sites_of(search: Search) -> Sites:
    """The modes' components that are far narrower than their widest, each once."""
    sites, size = Sites.zeros(width_of(search.prior)), int(search.prior.parameters)
    sites.n, sites.has_lone = search.n, search.has_lone
    if size > len(sites.point):
        return sites
    # A known k may lie past the largest that is searched.
    for mode in search.ranked() or search.levels[LARGEST_K]:
        log_variances = mode.log_variances
        for j in np.flatnonzero(log_variances < log_variances.max() + _NARROW).tolist():
            center, spread = mode.center[j :: mode.k].copy(), mode.spread[j :: mode.k]
            center[0] -= math.log(max(-math.expm1(center[0]), 1e-9))
            gaps = np.abs(sites.center[: sites.count, :size] - center) / spread
            if sites.count < MOST_SITES and not (gaps < 2).all(axis=1).any():
                sites.center[sites.count, :size], sites.spread[sites.count, :size] = center, spread
                sites.count += 1
    return sites
