"""A beam search over modes, which steps from one to the next by gaining or losing a component."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module

import numpy as np

from mixstudy.methods.job import Job
from mixstudy.methods.modes.climb import Climber, climb_all
from mixstudy.methods.modes.laplace import laplace
from mixstudy.model.components import FAMILIES
from mixstudy.model.data import Data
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
_ALIKE = 20.0  # the squared distance of two profiles
_SAME = 0.5  # in log height, and in standard deviations
SPIKE = math.log(200)  # a ratio of variances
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
    log_variances: Floats  # of each distinct variance; for vectors, the mean over coordinates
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
        return bool(np.ptp(self.log_variances) > SPIKE)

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

    most_new = math.inf  # modes that one step may add

    def __init__(self, data: Data, prior: StandardPrior) -> None:
        self.prior, self.n, self.units = prior, data.n, data.units
        self.levels: defaultdict[int, list[Mode]] = defaultdict(list)
        self._log_set_weight: list[float] = prior.log_set_weight.tolist()
        self._beams: dict[int, list[Mode]] = {}
        self._ranked: dict[int | None, list[Mode]] = {}
        self._chain = new_chain(data, prior, np.random.default_rng(0))
        self._top = min(int(prior.k_max) + 1, LARGEST_K)
        self._work = Climber.of_size(int(prior.parameters) * (int(prior.k_max) + 1))
        # Chains on a small sample cross between modes unaided, and its search must be cheap.
        self._width = int(np.clip(round((self.n / 75) ** (1 / 3)), 1, 6))

    def starts_beside(self, mode: Mode, k: int) -> Floats:
        """Points with k components, one more or one fewer than the mode."""
        raise NotImplementedError

    def is_narrow(self, log_variance: float) -> bool:
        return False

    @cached_property
    def has_lone(self) -> bool:
        return False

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
        most = len(level) + self.most_new
        for start in np.argsort(-heights, kind="stable").tolist():
            center, height = starts[start], float(heights[start])
            if len(level) >= most or not height > (best := max(best, height)) - 2 * DEPTH:
                break
            is_known = any(
                abs(height - mode.height) < _SAME
                and (np.abs(center - mode.center) < _SAME * mode.spread).all()
                for mode in level
            )
            if is_known or self._log_variances(center, k).min() < _COLLAPSED:
                continue
            if mode := self._measure(center, k):
                mode.height = height
                level.append(mode)
        self._rank(k, [])

    def _log_variances(self, center: Floats, k: int) -> Floats:
        """(coordinate, distinct variance)"""
        d = int(self.prior.d)
        return center[(1 + d) * k :].reshape(int(self.prior.parameters) - 1 - d, -1)[:d]

    def _measure(self, center: Floats, k: int) -> Mode | None:
        matrices, spread = np.zeros((2, len(center), len(center))), np.empty(len(center))
        profile = np.empty(self._chain.rows[0].size, np.float32)
        height, log_volume = laplace(self._chain, center, k, self._work, matrices, spread, profile)
        sizes = self._log_variances(center, k).mean(axis=0)
        mode = Mode(k, center, height, log_volume, matrices[1], spread, profile, sizes)
        return mode if math.isfinite(log_volume) else None

    def _rank(self, k: int, new: list[Mode]) -> None:
        level = self.levels[k]
        level += new
        self._ranked.clear()
        level.sort(key=lambda mode: -mode.log_mass)
        near = [mode for mode in level if mode.log_mass > level[0].log_mass - 2 * DEPTH]
        self._beams[k] = _varied(near) if self._width > 1 else near

    def follow(self, steps: int = _MOST_STEPS) -> None:
        for _ in range(steps):
            if not (step := self._next_step()):
                return
            mode, k = step
            mode.left_for.add(k)
            self.climb_from(self.starts_beside(mode, k), k)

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
        module = import_module(f"{__package__}.{FAMILIES[len(job.axes)]}")
        job.searches[known_k] = module.search(job, job.guiding_prior(known_k))
    found: Search = job.searches[known_k]
    return found
