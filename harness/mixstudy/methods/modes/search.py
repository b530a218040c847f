"""A beam search over modes, which steps from one to the next by gaining or losing a component."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.methods.modes.cells import compress
from mixstudy.methods.modes.climb import Climber
from mixstudy.methods.modes.gaps import (
    Groups,
    cut_at_gaps,
    cut_at_sharpest_fall,
    spike_and_rest,
    with_lone_values,
)
from mixstudy.methods.modes.neighbours import SPLITS, climb_all, laplace, starts_beside
from mixstudy.model.standard_prior import StandardPrior
from mixstudy.moves.chain import new_chain
from mixstudy.numerics.arrays import Floats, Singles

LARGEST_K = 32  # that single steps lead to
# A mode this far below the best, in log mass, is still followed. Laplace's approximation can be
# several units out, and the way to a better mode may lead through a worse one.
DEPTH = 15.0
_DOUBT_A_WEIGHT, _VAGUE = 1.25, 0.5  # for each log weight whose spread is over this
_MOST_STEPS = 120
_MOST_LEADERS = 12
_LONE_PARENTS = 3  # at each k
_RUNG, _LIGHTEST_RUNG = 2.5, 4.0  # a step in log variance; and a depth in log mass
_ALIKE = 20.0  # the squared distance of two profiles
_SAME = 0.5  # in log height, and in standard deviations
_SPIKE = math.log(200)  # a ratio of variances
_SELDOM, _HEAVY = 0.05, 10.0  # a chance; and a depth in log mass
_COLLAPSED = math.log(1e-20)  # a variance, as on tied values that are taken as exact


@dataclass(eq=False)
class Mode:
    k: int
    center: Floats  # with the components in the order of their means
    height: float
    log_volume: float
    root: Floats  # the lower Cholesky factor of its precision
    spread: Floats  # each coordinate's standard deviation
    profile: Singles  # the log density of each cell, times the root of the cell's count
    left_for: set[int] = field(default_factory=set)  # the k at which its neighbours are known

    @property
    def log_mass(self) -> float:
        return self.height + self.log_volume

    @property
    def log_set_mass(self) -> float:
        """Over all the orders of its components."""
        return self.log_mass + math.lgamma(self.k + 1)

    @property
    def has_spike(self) -> bool:
        return bool(np.ptp(self.center[2 * self.k :]) > _SPIKE)

    @cached_property
    def doubt(self) -> float:
        """How far out its log mass may be: surplus components make it far from a normal."""
        return _DOUBT_A_WEIGHT * float(np.count_nonzero(self.spread[: self.k] > _VAGUE))


def _varied(modes: list[Mode]) -> list[Mode]:
    """Keep the order, but put last those modes whose density an earlier one nearly has.

    Surplus components give one density many modes, which would crowd out all the others.
    """
    leaders: list[Mode] = []
    for mode in modes:
        if len(leaders) < _MOST_LEADERS and all(
            np.square(mode.profile - each.profile).sum() > _ALIKE for each in leaders
        ):
            leaders.append(mode)
    return leaders + [mode for mode in modes if mode not in leaders]


class Search:
    """`levels` holds the modes found at each k, the heaviest first."""

    def __init__(self, job: Job, prior: StandardPrior) -> None:
        self.prior, self.n, self.units = prior, job.data.n, job.units
        self.levels: defaultdict[int, list[Mode]] = defaultdict(list)
        self._log_set_weight: list[float] = prior.log_set_weight.tolist()
        self._beams: dict[int, list[Mode]] = {}
        self._ranked: dict[int | None, list[Mode]] = {}
        self._cells, data = compress(job)
        self._chain = new_chain(data, prior, np.random.default_rng(0))
        self._top = min(int(prior.k_max) + 1, LARGEST_K)
        self._work = Climber.of_size(3 * (int(prior.k_max) + 1))
        # Chains on a small sample cross between modes unaided, and its search must be cheap.
        self._width = int(np.clip(round((self.n / 75) ** (1 / 3)), 1, 6))
        self._splits = 1 if prior.common_variance else min(2 * self._width - 1, len(SPLITS))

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
        is_narrow = log_variances < log_variances.min() + _SPIKE
        while log_variances.max() - log_variances[is_narrow].min() > _SPIKE:
            log_variances[is_narrow] += _RUNG
            rung = self._measure(center.copy(), mode.k)
            if not (rung and rung.log_mass > mode.log_mass - _LIGHTEST_RUNG):
                return
            self._rank(mode.k, [rung])

    def _floor(self) -> float:
        masses = (mode.log_set_mass for level in self.levels.values() for mode in level)
        return max(masses, default=-math.inf) - DEPTH

    def _all_narrow(self, groups: Groups, k: int) -> Floats:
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
        prior, log_variances = self.prior, mode.center[2 * mode.k :]
        if prior.common_variance:
            return float(log_variances[0])
        if not prior.random_rate:
            return math.log(prior.precision_rate / prior.precision_shape)
        return math.log(mode.k / (prior.rate_rate + np.exp(-log_variances).sum()))

    def log_share(self, mode: Mode) -> float:
        """Of the posterior, up to a constant."""
        return mode.log_mass + self._log_set_weight[mode.k]

    def ranked(self, k: int | None = None) -> list[Mode]:
        """The modes worth following: with this k, or with any that the prior allows."""
        if k in self._ranked:
            return self._ranked[k]
        modes = self.levels[k] if k else [m for level in self.levels.values() for m in level]
        weigh = (lambda mode: mode.log_mass) if k else self.log_share
        modes = sorted(modes, key=weigh, reverse=True)
        floor = max((weigh(mode) - mode.doubt for mode in modes), default=0) - DEPTH
        return self._ranked.setdefault(k, _varied([mode for mode in modes if weigh(mode) > floor]))

    def climb_from(self, starts: Floats, k: int) -> None:
        level, heights = self.levels[k], np.empty(len(starts))
        best = level[0].height if level else -math.inf
        climb_all(self._chain, starts, k, best, 2 * DEPTH, self._work, heights)
        for start in np.argsort(-heights, kind="stable").tolist():
            center, height = starts[start], float(heights[start])
            if not height > (best := max(best, height)) - 2 * DEPTH:
                break
            is_known = any(
                abs(height - mode.height) < _SAME
                and (np.abs(center - mode.center) < _SAME * mode.spread).all()
                for mode in level
            )
            if is_known or center[2 * k :].min() < _COLLAPSED:
                continue
            if mode := self._measure(center, k):
                mode.height = height
                level.append(mode)
        self._rank(k, [])

    def _measure(self, center: Floats, k: int) -> Mode | None:
        matrices, spread = np.zeros((2, len(center), len(center))), np.empty(len(center))
        profile = np.empty(self._chain.rows[0].size, np.float32)
        height, log_volume = laplace(self._chain, center, k, self._work, matrices, spread, profile)
        mode = Mode(k, center, height, log_volume, matrices[1], spread, profile)
        return mode if math.isfinite(log_volume) else None

    def _rank(self, k: int, new: list[Mode]) -> None:
        level = self.levels[k]
        level += new
        self._ranked.clear()
        level.sort(key=lambda mode: -mode.log_mass)
        near = [mode for mode in level if mode.log_mass > level[0].log_mass - 2 * DEPTH]
        self._beams[k] = _varied(near) if self._width > 1 else near

    def follow(self) -> None:
        for _ in range(_MOST_STEPS):
            if not (step := self._next_step()):
                return
            mode, k = step
            mode.left_for.add(k)
            splits = self._splits if k > mode.k else 0
            self.climb_from(starts_beside(self._chain, self._cells, mode.center, mode.k, splits), k)

    def _climb_from_alike(self, mean: float, variance: float, k: int) -> None:
        means = mean + math.sqrt(variance) * np.linspace(-0.1, 0.1, k) * (k > 1)
        self._climb_from_mixture(np.full(k, 1 / k), means, variance)

    def _climb_from_mixture(self, weights: Floats, means: Floats, variance: float) -> None:
        self.climb_from(self._point(weights, means, variance)[None], len(means))

    def _point(self, weights: Floats, means: Floats, variance: float) -> Floats:
        variances = [math.log(variance)] * (1 if self.prior.common_variance else len(means))
        return np.array([*map(math.log, weights), *means, *variances])

    def _next_step(self) -> tuple[Mode, int] | None:
        """The best modes of each k come first, and among them the smallest k."""
        shares = {k: self.log_share(level[0]) for k, level in self.levels.items() if level}
        best = max(shares, key=lambda k: (shares[k], k), default=0)
        # Past the likeliest k, a further component is tried while the last one was of use.
        wanted = {k for k in shares if shares[k] > shares[best] - 3 or k == best}
        for rank in range(self._width):
            for k in sorted(shares):
                if rank >= len(beam := self._beams[k]):
                    continue
                is_rising = k < best or shares[k] > shares.get(k - 1, math.inf)
                for to in (k + 1, k - 1):
                    is_useful = bool({k, to} & wanted) or (rank == 0 and to > k and is_rising)
                    if is_useful and 1 <= to <= self._top and to not in beam[rank].left_for:
                        return beam[rank], to
        return None


def search_modes(job: Job, known_k: int | None) -> Search:
    """It is the same for every seed, and is done once for a job."""
    if known_k not in job.searches:
        search = job.searches[known_k] = Search(job, job.guiding_prior(known_k))
        if job.data.n:
            search.begin((job.observations.values - job.units.center) / job.units.scale)
            search.follow()
            search.try_sharpest_cut()
            search.try_beside_spikes()
    found: Search = job.searches[known_k]
    return found
