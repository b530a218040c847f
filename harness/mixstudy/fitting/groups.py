"""A sample's groups: the stretches between the troughs of its predictive density."""

import math
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xarray as xr
from scipy.special import ndtr

from mixstudy.errors import InputError
from mixstudy.methods.posterior import PARAMETERS
from mixstudy.model.observations import Observations
from mixstudy.numerics.arrays import Floats

if TYPE_CHECKING:
    from mixstudy.fitting.result import Fit

CLEAR = 0.95  # the share of draws that must have a trough
_RIPPLE = 1.65  # standard errors, by which the count in a trough must fall short of filling it
# A group holds this share of the sample, or the larger of these counts; never under the smaller.
_SMALL_SHARE, _FEWEST_VALUES = 0.02, (3, 10)
_FLOOR = 0.5  # posterior SDs of the log density at a cut
_DRAWS = 2000  # evenly spaced
_POINTS = 250  # evenly spaced, and as many at the sample's quantiles
_ZOOMS, _ZOOM_POINTS = 4, 9


class _Mixtures(NamedTuple):
    """(component, draw, 1), so that points may be shared by the draws or be each one's own."""

    weight: Floats
    mean: Floats
    sd: Floats

    @classmethod
    def of(cls, draws: xr.Dataset) -> "_Mixtures":
        step = math.ceil(draws["k"].size / _DRAWS)
        kept = draws.isel(draw=slice(None, None, step))
        weight, mean, variance = (
            kept[f"component_{name}"].to_numpy().reshape(kept["k"].size, -1, 1).swapaxes(0, 1)
            for name in PARAMETERS
        )
        used = (weight > 0).any(axis=(1, 2))
        parts = (weight, 0), (mean, 0), (np.sqrt(variance), 1)
        return cls(*(np.nan_to_num(part[used], nan=absent) for part, absent in parts))

    def log_density(self, x: Floats) -> Floats:
        """In logarithms, a trough between distant groups still has a floor."""
        total = np.array(-np.inf)
        with np.errstate(divide="ignore", over="ignore"):
            for weight, mean, sd in zip(*self, strict=True):
                total = np.logaddexp(total, np.log(weight / sd) - ((x - mean) / sd) ** 2 / 2)
        return np.asarray(total - math.log(2 * math.pi) / 2)

    def mass_below(self, x: Floats) -> Floats:
        return np.asarray((self.weight * ndtr((x - self.mean) / self.sd)).sum(axis=0))


def _points(observations: Observations) -> Floats:
    """Over the sample and a little beyond, but never past a censoring limit."""
    values = observations.values
    low, high, margin = values.min(), values.max(), np.ptp(values) / 20
    low -= margin * np.isfinite(observations.lower[values == low]).all()
    high += margin * np.isfinite(observations.upper[values == high]).all()
    quantiles = np.quantile(values, np.linspace(0, 1, _POINTS))
    return np.union1d(np.linspace(low, high, _POINTS), quantiles)


class _Landscape:
    """The draws' densities at shared points. Peaks and troughs are positions among those."""

    def __init__(self, mixtures: _Mixtures, observations: Observations) -> None:
        self.mixtures, self.x = mixtures, _points(observations)
        self.log_densities = mixtures.log_density(self.x)
        self._density = np.exp(self.log_densities).mean(axis=0)
        self._n = len(observations)
        self._counts_below = np.searchsorted(np.sort(observations.values), self.x)

    def _trough(self, left: int, right: int) -> int:
        return left + int(self._density[left:right].argmin())

    def _depth(self, left: int, right: int) -> float:
        """In roots, so that a dip counts by how far it exceeds the noise of a histogram."""
        rim, floor = self._density[[left, right]].min(), self._density[self._trough(left, right)]
        return math.sqrt(rim) - math.sqrt(floor)

    def presence(self, left: int, right: int) -> float:
        """The share of draws that fall and rise again between two peaks."""
        steps = np.diff(self.log_densities[:, left : right + 1], axis=1)
        return float(((steps[:, :-1] < 0) & (steps[:, 1:] >= 0)).any(axis=1).mean())

    def _is_ripple(self, left: int, right: int) -> bool:
        """Normals laid along a skewed group leave shallow dips, which few values would fill."""
        x, density = self.x[left : right + 1], self._density[left : right + 1]
        rim = min(density[0], density[-1])
        held = self._n * np.trapezoid(np.minimum(density, rim), x)
        shortfall = 2 * (math.sqrt(self._n * rim * np.ptp(x)) - math.sqrt(held))
        return bool(shortfall < _RIPPLE and density.min() > rim / 3)

    def _unclear(self, pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
        below = self._counts_below[[self._trough(*pair) for pair in pairs]]
        sizes = np.diff(below, prepend=0, append=self._n)
        outliers = sizes < np.clip(_SMALL_SHARE * self._n, *_FEWEST_VALUES)
        return [
            pair
            for at, pair in enumerate(pairs)
            if outliers[at : at + 2].any() or self._is_ripple(*pair) or self.presence(*pair) < CLEAR
        ]

    def peaks(self, count: int | None) -> list[int]:
        """Those left once each trough too many has been filled, the shallowest first."""
        rises = np.diff(self._density, prepend=-1, append=-1) > 0
        peaks: list[int] = np.flatnonzero(rises[:-1] & ~rises[1:]).tolist()
        if count and count > len(peaks):
            found = f"{len(peaks)} peaks" if len(peaks) > 1 else "one peak"
            raise InputError(f"the predictive density has only {found}, so not {count} groups")
        while len(peaks) > (count or 1):
            pairs = list(pairwise(peaks))
            if not (pairs := pairs if count else self._unclear(pairs)):
                break
            shallowest = min(pairs, key=lambda pair: self._depth(*pair))
            peaks.remove(min(shallowest, key=lambda peak: self._density[peak]))
        return peaks

    def cuts(self, left: int, right: int) -> Floats:
        """Each draw's lowest point between two peaks, far more finely than the shared points."""
        lowest = left + self.log_densities[:, left : right + 1].argmin(axis=1)
        low, high = self.x[np.maximum(lowest - 1, left)], self.x[np.minimum(lowest + 1, right)]
        draws = np.arange(len(lowest))
        for _ in range(_ZOOMS):
            tried = np.linspace(low, high, _ZOOM_POINTS, axis=1)
            best = self.mixtures.log_density(tried).argmin(axis=1)
            low, high = (tried[draws, np.clip(best + end, 0, _ZOOM_POINTS - 1)] for end in (-1, 1))
        return np.asarray((low + high) / 2)

    def floor(self, left: int, right: int, cuts: Floats) -> tuple[Floats, Floats]:
        """The ends of the stretch where each draw's density cannot be told from its lowest.

        Intervals come from these, since normal tails tilt a trough between skewed groups, and
        so move the cut by up to two of its posterior SDs.
        """
        x = np.linspace(self.x[left], self.x[right], _POINTS)
        doubt = min(float(self.mixtures.log_density(np.median(cuts, keepdims=True)).std()), 1)
        level = self.mixtures.log_density(cuts[:, None]) + _FLOOR * doubt
        floor = np.where(self.mixtures.log_density(x) <= level, x, cuts[:, None])
        return floor.min(axis=1), floor.max(axis=1)


def _memberships(mixtures: _Mixtures, cuts: Floats, observations: Observations) -> Floats:
    """Each observation's probability of each group. A censored one may reach across a cut."""
    above = np.empty((len(observations), cuts.shape[1]))
    for boundary, column in enumerate(cuts.T):
        above[:, boundary] = np.searchsorted(np.sort(column), observations.values) / len(column)
    cut_masses = mixtures.mass_below(cuts)
    ends = np.column_stack([observations.lower, observations.upper])
    censored = np.flatnonzero(np.isinf(ends).any(axis=1))
    intervals, which = np.unique(ends[censored], axis=0, return_inverse=True)
    for at, interval in enumerate(intervals):
        low, high = np.hsplit(mixtures.mass_below(interval), 2)
        sure = np.asarray(cuts <= observations.values[censored[which == at][0]], float)
        share = np.divide(high - cut_masses, high - low, out=sure, where=high > low)
        above[censored[which == at]] = share.clip(0, 1).mean(axis=0)
    return np.asarray(0.0 - np.diff(above, axis=1, prepend=1, append=0))


def find_groups(fit: "Fit", count: int | None = None) -> xr.Dataset:
    """Part the sample at its `count - 1` deepest troughs, or at those that are clear.

    A clear trough is present in 95% of draws, and parts off neither a ripple nor a few outliers.
    Gives each group's `share` (a posterior mean) and each boundary's `cut` (a median, on the
    fitted scale), with 95% intervals; `presence`, the share of draws that have each trough; and
    each observation's `probability` of each group.
    """
    if count is not None and (
        isinstance(count, bool) or not isinstance(count, Integral) or count < 1
    ):
        raise InputError(f"count must be a whole number from 1, not {count!r}")
    if fit.observations.d > 1:
        raise InputError("groups and cut-offs are for scalars; for vectors use partition()")
    mixtures = _Mixtures.of(fit.draws)
    landscape = _Landscape(mixtures, fit.observations)
    pairs = list(pairwise(landscape.peaks(count)))
    cuts, starts, ends = places = np.empty((3, len(landscape.log_densities), len(pairs)))
    for at, pair in enumerate(pairs):
        cuts[:, at] = landscape.cuts(*pair)
        starts[:, at], ends[:, at] = landscape.floor(*pair, cuts[:, at])
    masses = [
        np.pad(mixtures.mass_below(x), ((0, 0), (1, 1)), constant_values=(0, 1)) for x in places
    ]
    _, to_starts, to_ends = masses

    def quantile(draws: Floats, level: float) -> Floats:
        """One draw is a point estimate, which has no interval."""
        return np.asarray(np.quantile(draws, level, axis=0) * (1 if len(draws) > 1 else np.nan))

    groups = xr.Dataset(
        {
            "share": ("group", np.diff(masses[0]).mean(axis=0)),
            "share_lower": ("group", quantile((to_starts[:, 1:] - to_ends[:, :-1]).clip(0), 0.025)),
            "share_upper": ("group", quantile(to_ends[:, 1:] - to_starts[:, :-1], 0.975)),
            "cut": ("boundary", np.median(cuts, axis=0)),
            "cut_lower": ("boundary", quantile(starts, 0.025)),
            "cut_upper": ("boundary", quantile(ends, 0.975)),
            "presence": ("boundary", np.array([landscape.presence(*pair) for pair in pairs])),
            "probability": (
                ("observation", "group"),
                _memberships(mixtures, cuts, fit.observations),
            ),
        }
    )
    return groups.assign_coords(
        {axis: np.arange(size) + (axis != "observation") for axis, size in groups.sizes.items()}
    )
