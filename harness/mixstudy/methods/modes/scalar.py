"""Where the search starts, and where it steps to, in a sample of numbers."""

import math
from functools import cached_property

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.methods.modes.cells import compress
from mixstudy.methods.modes.gaps import (
    Runs,
    cut_at_gaps,
    cut_at_sharpest_fall,
    spike_and_rest,
    with_lone_values,
)
from mixstudy.methods.modes.neighbours import SPLITS, starts_beside
from mixstudy.methods.modes.search import DEPTH, LARGEST_K, SPIKE, Mode, Search
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.numerics.arrays import Floats

_LONE_PARENTS = 3  # at each k
_RUNG, _LIGHTEST_RUNG = 2.5, 4.0  # a step in log variance; and a depth in log mass
_SELDOM, _HEAVY = 0.05, 10.0  # a chance; and a depth in log mass


def search(job: Job, prior: StandardPrior) -> Search:
    search = ScalarSearch(job, prior)
    if job.data.n:
        search.begin(job.standard_values)
        search.follow()
        search.try_sharpest_cut()
        search.try_beside_spikes()
    return search


class ScalarSearch(Search):
    def __init__(self, job: Job, prior: StandardPrior) -> None:
        self._cells, data = compress(job)
        super().__init__(data, prior)
        self._splits = 1 if prior.common_variance else min(2 * self._width - 1, len(SPLITS))

    def starts_beside(self, mode: Mode, k: int) -> Floats:
        splits = self._splits if k > mode.k else 0
        return starts_beside(self._chain, self._cells, mode.center, mode.k, splits)

    def begin(self, values: Floats) -> None:
        """At one component, and at the widest gaps. A distant prior makes a mode of its own."""
        center = self.prior.mean_center
        self._climb_from_alike(float(values.mean()), float(values.var()), 1)
        if abs(center) > 1:
            for k in {1, min(int(self.prior.k_min), self._top)}:
                self._climb_from_alike(center, 1 + center**2, k)
        if groups := cut_at_gaps(self._cells, int(self.prior.k_max)):
            self._climb_from_mixture(groups[0] / self._cells.below[-1], *groups[1:])

    def try_sharpest_cut(self) -> None:
        """Modes with a spike that single steps miss in a small sample; kept if they are heavy."""
        groups = cut_at_sharpest_fall(self._cells, max(int(self.prior.k_max), LARGEST_K))
        if not (groups and self.is_narrow(math.log(groups[2]))):
            return
        floor, k = self._floor(), len(groups[0])
        allowed = [more for more, log in enumerate(self._log_set_weight) if log > -math.inf]
        if k <= allowed[-1]:
            for size in sorted({k, min(more for more in allowed if more >= k)}):
                mode = self._measure(self._all_narrow(groups, size), size)
                if mode and mode.log_set_mass > floor:
                    mode.left_for = {size - 1, size + 1}  # any climb would end in the funnel
                    self._rank(size, [mode])
        if groups[0].max() > 2 and not self.prior.common_variance:
            self.climb_from(np.array([spike_and_rest(groups)]), 2)
            self.follow()

    def try_beside_spikes(self) -> None:
        """Give the least expected values a narrow component each, which lets a wide one shrink."""
        for k in range(2, min(int(self.prior.k_max), LARGEST_K) + 1):
            spiked = [mode for mode in self.levels.get(k, ()) if mode.has_spike]
            for mode in spiked[:_LONE_PARENTS]:
                log_variance = self._usual_log_variance(mode)
                if not (self.is_narrow(log_variance) and mode.log_set_mass > self._floor()):
                    continue
                self._add_rungs(mode)
                if k < self.prior.k_max:
                    self.climb_from(with_lone_values(self._cells, mode.center, log_variance), k + 1)

    def _add_rungs(self, mode: Mode) -> None:
        """A spike of few values is a long funnel, which takes a normal at several widths."""
        log_variances = (center := mode.center.copy())[2 * mode.k :]
        is_narrow = log_variances < log_variances.min() + SPIKE
        while log_variances.max() - log_variances[is_narrow].min() > SPIKE:
            log_variances[is_narrow] += _RUNG
            rung = self._measure(center.copy(), mode.k)
            if not (rung and rung.log_mass > mode.log_mass - _LIGHTEST_RUNG):
                return
            self._rank(mode.k, [rung])

    def _floor(self) -> float:
        masses = (mode.log_set_mass for level in self.levels.values() for mode in level)
        return max(masses, default=-math.inf) - DEPTH

    def _all_narrow(self, groups: Runs, k: int) -> Floats:
        """The peak once the means are integrated out; with them the density has no bound.

        Components past the groups are empty.
        """
        (sizes, means, variance), prior = groups, self.prior
        empty = np.linspace(-1, 1, k - len(sizes) + 2)[1:-1] / math.sqrt(prior.mean_precision)
        means = np.append(means, prior.mean_center + empty)
        order = np.argsort(means, kind="stable")
        counts = np.pad(sizes, (0, len(empty)))[order] + prior.concentration
        variance *= self.n / max(self.n - len(sizes), 1)
        return self._point(counts / counts.sum(), means[order], variance)

    def is_narrow(self, log_variance: float) -> bool:
        """Whether a component this wide, put anywhere, would seldom hold a value."""
        return self.n * math.exp(log_variance / 2) < _SELDOM

    @cached_property
    def has_lone(self) -> bool:
        """Whether a heavy mode's surplus components are narrow."""
        modes = self.ranked()
        floor = max(map(self.log_share, modes), default=0) - _HEAVY
        return any(
            self.is_narrow(self._usual_log_variance(mode))
            for mode in modes
            if self.log_share(mode) > floor
        )

    def _usual_log_variance(self, mode: Mode) -> float:
        prior, log_variances = self.prior, mode.log_variances
        if prior.common_variance:
            return float(log_variances[0])
        if not prior.random_rate:
            return math.log(prior.precision_rate / prior.precision_shape)
        return math.log(mode.k / (prior.rate_rate + np.exp(-log_variances).sum()))

    def _climb_from_alike(self, mean: float, variance: float, k: int) -> None:
        means = mean + math.sqrt(variance) * np.linspace(-0.1, 0.1, k) * (k > 1)
        self._climb_from_mixture(np.full(k, 1 / k), means, variance)

    def _climb_from_mixture(self, weights: Floats, means: Floats, variance: float) -> None:
        self.climb_from(self._point(weights, means, variance)[None], len(means))

    def _point(self, weights: Floats, means: Floats, variance: float) -> Floats:
        variances = [math.log(variance)] * (1 if self.prior.common_variance else len(means))
        return np.array([*map(math.log, weights), *means, *variances])
