"""Running several chains of any sweep, and running them on for as long again."""

import math
from collections.abc import Callable

import numpy as np

from mixstudy.methods import lengths
from mixstudy.methods.convergence import usual_draws
from mixstudy.methods.draws import as_draws
from mixstudy.methods.glide import Glider, glider_for
from mixstudy.methods.job import Job
from mixstudy.methods.modes.proposals import atlas_of, no_atlas, sites_of
from mixstudy.methods.modes.search import search_modes
from mixstudy.methods.posterior import Posterior
from mixstudy.methods.settings import DEFAULT_CHAINS, ChainSettings
from mixstudy.methods.starts import drop_empty, start_chains, start_near
from mixstudy.methods.trace import Stretch, Trace
from mixstudy.model.data import scattered
from mixstudy.model.table import MixtureTable
from mixstudy.moves.chain import JUMPS, Chain, new_chain, on_data
from mixstudy.moves.explore import LONE_HASTE, exploring_period
from mixstudy.numerics.arrays import copied

_SWEEPS_A_GLIDE = 4  # at most
_PILOT_SWEEPS = 500
_HASTE = 16  # how much more often chains explore when they have cause to
_SETTLING_SWEEPS = 24  # with a round of exploring in each
# A kernel returns to Python, to show progress and notice Ctrl-C, after about this many values.
_VALUES_A_CALL = 20_000_000

Advance = Callable[[Chain, Stretch], None]


class _Run:
    def __init__(self, job: Job, settings: ChainSettings, advance: Advance) -> None:
        self.job, self.settings, self.advance = job, settings, advance
        self.prior, self.atlas = job.standard_prior(settings.known_k), no_atlas(job.units)
        guide = job.guiding_prior(settings.known_k)
        self.chains = [
            new_chain(scattered(job.data, job.rng), guide, job.rng)
            for _ in range(settings.chains or DEFAULT_CHAINS)
        ]
        self.sweeps_done = self.sweeps_planned = self.doublings = 0
        self.thin, self.draws = 1, 0
        self.glider: Glider | None = None
        self.trace = self.dropped = self._new_trace(1)
        self.usual_draws = usual_draws(job.observations.d)

    def _new_trace(self, size: int) -> Trace:
        mixtures = MixtureTable.empty(size, self.prior.most_drawn, self.job.axes)
        return Trace(mixtures, np.zeros(size), np.zeros(size, np.int64), np.zeros(size))

    def begin(self) -> Posterior:
        settings, chains, n = self.settings, len(self.chains), self.job.data.n
        self._start()
        usual, burn = lengths.usual_lengths(settings.usual_sweeps, n, bool(self.glider))
        burn, sweeps = burn if settings.burn is None else settings.burn, settings.sweeps or usual
        self.sweeps_planned = chains * (burn + sweeps)
        pilot = self._burn_in(burn)
        if settings.sweeps is None:
            fewest = math.ceil(chains * sweeps / self.usual_draws)
            harmless = lengths.harmless_thin(pilot, chains, n, not self.prior.pool)
            self.thin = settings.thin or max(harmless, fewest)
            self.draws = 2 * math.ceil(sweeps / self.thin / 2)
        else:
            most = lengths.most_draws(self.job.observations.d)
            self.thin = settings.thin or math.ceil(chains * sweeps / most)
            self.draws = sweeps // self.thin
        self.trace = self._new_trace(chains * self.draws)
        return self._fill(0)

    def _sweep(self, chain: Chain, count: int) -> None:
        self.advance(chain, Stretch(self.dropped, 0, 1, count, self.atlas))

    def _start(self) -> None:
        """Each chain at another of the heaviest modes, so that one which holds it back shows."""
        period = 0
        if self.settings.explores:
            search = search_modes(self.job, self.settings.known_k)
            self.atlas, sites = atlas_of(search, 1), sites_of(search)
            self.chains = [chain._replace(sites=sites) for chain in self.chains]
            # No other move crosses between modes with a spike and without, or to a far one.
            is_in_doubt = len({mode.has_spike for mode in search.ranked()}) > 1
            is_in_doubt |= bool(self.prior.is_vague and self.settings.known_k)
            self.glider = glider_for(self.job, search, self.prior)
            haste = LONE_HASTE if search.has_lone else _HASTE if is_in_doubt else 1
            period = exploring_period(self.job.data.n, haste)
        if len(self.atlas.k):
            for number, chain in enumerate(self.chains):
                start_near(chain, self.atlas, number % len(self.atlas.k))
                self._sweep(chain, _SETTLING_SWEEPS)
        else:
            start_chains(self.job, self.chains, self._sweep)
        self.atlas = self.atlas._replace(period=period)
        self.chains = [self._under_own_prior(chain) for chain in self.chains]

    def _under_own_prior(self, chain: Chain) -> Chain:
        prior = copied(self.prior) if self.prior.concentration_shape else self.prior
        if not prior.pool:
            return chain._replace(prior=prior)
        drop_empty(chain)
        return on_data(chain._replace(prior=prior), chain.data)  # for rows with room for empty ones

    def _run(self, chain: Chain, trace: Trace, first: int, stop: int, thin: int) -> None:
        step = max(_VALUES_A_CALL // (thin * lengths.values_a_sweep(self.job.data.n)), 1)
        for start in range(first, stop, step):
            end = min(start + step, stop)
            advance = self._glide_and_advance if self.glider else self.advance
            advance(chain, Stretch(trace, start, end, thin, self.atlas))
            self.sweeps_done += (end - start) * thin
            self.job.progress(self.sweeps_done, max(self.sweeps_planned, self.sweeps_done))

    def _glide_and_advance(self, chain: Chain, stretch: Stretch) -> None:
        assert self.glider
        for draw in range(stretch.first, stretch.stop):
            for done in range(0, stretch.thin, _SWEEPS_A_GLIDE):
                sweeps = min(stretch.thin - done, _SWEEPS_A_GLIDE)
                self.glider(chain, self.atlas, sweeps)
                self.advance(chain, stretch._replace(first=draw, stop=draw + 1, thin=sweeps))

    def _burn_in(self, burn: int) -> Trace:
        """Returns its last sweeps, unthinned."""
        last = min(burn // 2, _PILOT_SWEEPS)
        pilot = self._new_trace(len(self.chains) * last)
        for number, chain in enumerate(self.chains):
            for done in range(0, burn - last, _PILOT_SWEEPS):
                self._run(chain, self.dropped, 0, 1, min(burn - last - done, _PILOT_SWEEPS))
            self._run(chain, pilot, number * last, (number + 1) * last, 1)
            chain.history.tried[:] = chain.history.accepted[:] = chain.history.swaps = 0
        return pilot

    def _fill(self, first: int) -> Posterior:
        """Record each chain's draws from `first` on."""
        for number, chain in enumerate(self.chains):
            begin = number * self.draws
            self._run(chain, self.trace, begin + first, begin + self.draws, self.thin)
        draws = as_draws(self.trace.mixtures, len(self.chains))
        may_double = self.settings.sweeps is None
        may_double &= lengths.can_double(self.doublings, self.sweeps_done, self.job.data.n)
        _, deviance, filled, concentration = self.trace
        is_imputed, shape = self.chains[0].data is not self.job.data, draws.k.shape
        return Posterior(
            draws,
            {"total_sweeps": self.sweeps_done, **self._rates()},
            deviance=None if is_imputed else deviance.reshape(shape),
            filled=filled.reshape(shape),
            concentration=concentration.reshape(shape) if self.prior.concentration_shape else None,
            longer=self._double if may_double else None,
        )

    def _double(self) -> Posterior:
        """Run as long again. Past the usual number of draws, keep every other one."""
        self.doublings += 1
        self.atlas = self.atlas._replace(period=math.ceil(self.atlas.period / _HASTE))
        old, chains = self.trace, len(self.chains)
        self.sweeps_planned = self.sweeps_done + len(old.filled) * self.thin
        step = 1 if 2 * len(old.filled) <= self.usual_draws else 2
        kept, half = np.arange(step - 1, len(old.filled), step), self.draws // step
        self.thin, self.draws = step * self.thin, 2 * half
        self.trace = self._new_trace(chains * self.draws)
        target = np.arange(chains * self.draws).reshape(chains, -1)[:, :half].ravel()
        self.trace.mixtures.put(target, old.mixtures.take(kept))
        for new, earlier in zip(self.trace[1:], old[1:], strict=True):
            new[target] = earlier[kept]
        return self._fill(half)

    def _rates(self) -> dict[str, float]:
        histories = [chain.history for chain in self.chains]
        tried = np.sum([history.tried for history in histories], axis=0)
        accepted = np.sum([history.accepted for history in histories], axis=0)
        rates = {
            f"accept_{name}": accepted[j] / tried[j] for j, name in enumerate(JUMPS) if tried[j]
        }
        if self.settings.known_k:
            sweeps = len(self.trace.filled) * self.thin
            rates["swap_rate"] = sum(history.swaps for history in histories) / sweeps
        return rates


def run_chains(job: Job, settings: ChainSettings, advance: Advance) -> Posterior:
    return _Run(job, settings, advance).begin()
