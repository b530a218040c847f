"""Running several chains of any sweep, for longer while their diagnostics fail."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mixstudy.methods.convergence import (
    batch_errors,
    diagnose,
    effective_size,
    frequencies,
    p_k_problems,
    total_error,
)
from mixstudy.methods.job import Job, as_draws
from mixstudy.methods.posterior import Posterior
from mixstudy.methods.settings import DEFAULT_CHAINS, ChainSettings
from mixstudy.methods.starts import start_chains
from mixstudy.model.likelihood import log_likelihood
from mixstudy.model.table import MixtureTable, write_mixture
from mixstudy.moves.chain import JUMPS, Chain, new_chain
from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.numerics.jit import inline

# Default chains double in length until they pass, and p(k) and the mean deviance are this precise.
P_K_GOAL, DEVIANCE_GOAL = 0.02, 0.25
# They do so at most this often; on a large sample, only while they visit fewer values than this.
MAX_DOUBLINGS, _MOST_VALUES = 5, 4_000_000_000
# Default chains shorten from this n on, down to the fewest sweeps.
_FULL_LENGTH_N = 500
_FEWEST_SWEEPS = 1000
# Unless `thin` is given, at most this many draws are kept: at the default length, and at any other.
_USUAL_DRAWS, _MOST_DRAWS = 40_000, 200_000
_PILOT_SWEEPS, _FEWEST_PILOT_DRAWS = 500, 50
_DRAWS_A_MEMORY, _LARGEST_THIN, _VALUES_A_DRAW = 2.0, 10, 1000
# A kernel returns to Python, to show progress and notice Ctrl-C, after about this many values.
_VALUES_A_CALL = 20_000_000


class Trace(NamedTuple):
    mixtures: MixtureTable
    deviance: Floats
    filled: Ints

    @classmethod
    def empty(cls, size: int, k_max: int) -> "Trace":
        return cls(MixtureTable.empty(size, k_max), np.zeros(size), np.zeros(size, np.int64))


@inline
def record(chain: Chain, trace: Trace, draw: int) -> None:
    write_mixture(chain.mixture, trace.mixtures, draw, chain.data.units)
    trace.deviance[draw] = -2 * log_likelihood(chain.data, chain.mixture)
    trace.filled[draw] = chain.allocation.filled


class Stretch(NamedTuple):
    """An order to record draws first..stop-1 in `trace`, each after `thin` sweeps."""

    trace: Trace
    first: int
    stop: int
    thin: int


Advance = Callable[[Chain, Stretch], None]


class _Run:
    def __init__(self, job: Job, settings: ChainSettings, advance: Advance) -> None:
        self.job, self.advance, self.known_k = job, advance, settings.known_k
        self.prior = job.standard_prior(self.known_k)
        self.chains = [
            new_chain(job.data, self.prior, job.rng)
            for _ in range(settings.chains or DEFAULT_CHAINS)
        ]
        self.values_a_sweep = max(job.data.n, _FULL_LENGTH_N)
        usual = max(settings.usual_sweeps * _FULL_LENGTH_N // self.values_a_sweep, _FEWEST_SWEEPS)
        burn = max(usual // 20, _FEWEST_SWEEPS // 2) if settings.burn is None else settings.burn
        sweeps = settings.sweeps or usual
        self.sweeps_done, self.sweeps_planned = 0, len(self.chains) * (burn + sweeps)

        pilot = self._burn_in(burn)
        if settings.sweeps is None:
            fewest = math.ceil(len(self.chains) * sweeps / _USUAL_DRAWS)
            self.thin = settings.thin or max(self._harmless_thin(pilot), fewest)
            self.draws = 2 * math.ceil(sweeps / self.thin / 2)
        else:
            self.thin = settings.thin or math.ceil(len(self.chains) * sweeps / _MOST_DRAWS)
            self.draws = sweeps // self.thin
        self.trace = Trace.empty(len(self.chains) * self.draws, self.prior.k_max)
        self._fill(0)

    def _run(self, chain: Chain, stretch: Stretch) -> None:
        step = max(_VALUES_A_CALL // (stretch.thin * self.values_a_sweep), 1)
        for first in range(stretch.first, stretch.stop, step):
            stop = min(first + step, stretch.stop)
            self.advance(chain, stretch._replace(first=first, stop=stop))
            self.sweeps_done += (stop - first) * stretch.thin
            self.job.progress(self.sweeps_done, max(self.sweeps_planned, self.sweeps_done))

    def _burn_in(self, burn: int) -> Trace:
        """Returns its last sweeps, unthinned."""
        last, dropped = min(burn // 2, _PILOT_SWEEPS), Trace.empty(1, self.prior.k_max)
        pilot = Trace.empty(len(self.chains) * last, self.prior.k_max)

        def sweep(chain: Chain, count: int) -> None:
            self.advance(chain, Stretch(dropped, 0, 1, count))

        start_chains(self.job, self.chains, sweep)
        for number, chain in enumerate(self.chains):
            for done in range(0, burn - last, _PILOT_SWEEPS):
                self._run(chain, Stretch(dropped, 0, 1, min(burn - last - done, _PILOT_SWEEPS)))
            self._run(chain, Stretch(pilot, number * last, (number + 1) * last, 1))
            chain.history.tried[:] = chain.history.accepted[:] = chain.history.swaps = 0
        return pilot

    def _harmless_thin(self, pilot: Trace) -> int:
        """A thinning well within the autocorrelation time, so that it costs few effective draws."""
        if len(pilot.deviance) < _FEWEST_PILOT_DRAWS * len(self.chains):
            return 1
        traces = (
            trace.reshape(len(self.chains), -1) for trace in (pilot.deviance, pilot.mixtures.k)
        )
        sizes = [size for size in map(effective_size, traces) if size > 0]
        memory = len(pilot.deviance) / min(sizes, default=math.inf)
        # On a small sample, measuring a draw costs more than a sweep does.
        least = np.clip(_VALUES_A_DRAW // max(self.job.data.n, 1), 2, _LARGEST_THIN)
        return int(np.clip(round(memory / _DRAWS_A_MEMORY), least, _LARGEST_THIN))

    def _fill(self, first: int) -> None:
        """Record each chain's draws from `first` on."""
        for number, chain in enumerate(self.chains):
            begin = number * self.draws
            self._run(chain, Stretch(self.trace, begin + first, begin + self.draws, self.thin))

    def double(self) -> None:
        """Run as long again. Past the usual number of draws, keep every other one."""
        old, chains = self.trace, len(self.chains)
        self.sweeps_planned = self.sweeps_done + len(old.filled) * self.thin
        step = 1 if 2 * len(old.filled) <= _USUAL_DRAWS else 2
        kept, half = np.arange(step - 1, len(old.filled), step), self.draws // step
        self.thin, self.draws = step * self.thin, 2 * half
        self.trace = Trace.empty(chains * self.draws, self.prior.k_max)
        target = np.arange(chains * self.draws).reshape(chains, -1)[:, :half].ravel()
        self.trace.mixtures.put(target, old.mixtures.take(kept))
        self.trace.deviance[target] = old.deviance[kept]
        self.trace.filled[target] = old.filled[kept]
        self._fill(half)

    def posterior(self) -> Posterior:
        draws = as_draws(self.trace.mixtures, len(self.chains))
        deviance = self.trace.deviance.reshape(draws.k.shape)
        diagnostics, problems = diagnose(deviance, draws.k)
        k_max = self.prior.k_max if self.known_k else self.job.prior.k_max
        values: dict[str, float | Floats] = {**diagnostics, **self._rates()}
        values |= {
            "total_sweeps": self.sweeps_done,
            "p_filled": frequencies(self.trace.filled, k_max),
        }
        if not self.known_k:
            errors = batch_errors(draws.k, k_max)
            values |= {"p_k": frequencies(draws.k, k_max), "p_k_se": errors}
            problems += p_k_problems(errors)
        return Posterior(draws, values, tuple(problems), deviance)

    def _rates(self) -> dict[str, float]:
        histories = [chain.history for chain in self.chains]
        tried = np.sum([history.tried for history in histories], axis=0)
        accepted = np.sum([history.accepted for history in histories], axis=0)
        rates = {
            f"accept_{name}": accepted[j] / tried[j] for j, name in enumerate(JUMPS) if tried[j]
        }
        if self.known_k:
            sweeps = len(self.trace.filled) * self.thin
            rates["swap_rate"] = sum(history.swaps for history in histories) / sweeps
        return rates


def _is_precise(posterior: Posterior) -> bool:
    assert posterior.deviance is not None
    deviance_error = posterior.deviance.std() / math.sqrt(posterior.values["ess_deviance"])
    p_k_error = total_error(posterior.values.get("p_k_se", 0))
    return not (p_k_error > P_K_GOAL or deviance_error > DEVIANCE_GOAL)


def run_chains(job: Job, settings: ChainSettings, advance: Advance) -> Posterior:
    run = _Run(job, settings, advance)
    posterior = run.posterior()
    for _ in range(MAX_DOUBLINGS if settings.sweeps is None else 0):
        if not posterior.problems and _is_precise(posterior):
            break
        if 2 * run.sweeps_done * job.data.n > _MOST_VALUES:
            break
        run.double()
        posterior = run.posterior()
    return posterior
