"""Running several chains of any sweep, for longer while their diagnostics fail."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mixstudy.model.likelihood import log_likelihood
from mixstudy.model.table import MixtureTable, write_mixture
from mixstudy.moves.chain import JUMPS, Chain, new_chain
from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.numerics.jit import inline
from mixstudy.samplers.convergence import batch_errors, diagnose, frequencies, p_k_problems
from mixstudy.samplers.job import Job, as_draws
from mixstudy.samplers.posterior import Posterior
from mixstudy.samplers.settings import DEFAULT_CHAINS, ChainSettings
from mixstudy.samplers.starts import landmarks, start

MAX_DOUBLINGS = 4
# Default chains shorten from this n on, down to the fewest sweeps.
_FULL_LENGTH_N = 500
_FEWEST_SWEEPS = 1000
_MOST_DRAWS = 200_000  # unless `thin` is given
_START_TRIALS = 6
_LARGEST_START = 8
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


class Algorithm(NamedTuple):
    # advance(chain, trace, first, stop, thin) records draws first..stop-1, `thin` sweeps apart.
    advance: Callable[[Chain, Trace, int, int, int], None]
    sweeps: int  # default for each chain, on a small sample
    thin: int  # default, at that length
    counts_swaps: bool = False


class Length(NamedTuple):
    burn: int
    draws: int  # for each chain
    thin: int
    doublings: int  # at most


def _length(settings: ChainSettings, algorithm: Algorithm, n: int, chains: int) -> Length:
    usual = max(algorithm.sweeps * _FULL_LENGTH_N // max(n, _FULL_LENGTH_N), _FEWEST_SWEEPS)
    burn = max(usual // 20, _FEWEST_SWEEPS // 2) if settings.burn is None else settings.burn
    if settings.sweeps is None:
        thin = settings.thin or algorithm.thin
        return Length(burn, 2 * math.ceil(usual / thin / 2), thin, MAX_DOUBLINGS)
    thin = settings.thin or math.ceil(chains * settings.sweeps / _MOST_DRAWS)
    return Length(burn, settings.sweeps // thin, thin, 0)


class _Run:
    def __init__(self, job: Job, settings: ChainSettings, algorithm: Algorithm) -> None:
        self.job, self.algorithm, self.known_k = job, algorithm, settings.known_k
        self.prior = job.standard_prior(self.known_k)
        self.chains = [
            new_chain(job.data, self.prior, job.rng)
            for _ in range(settings.chains or DEFAULT_CHAINS)
        ]
        self.length = _length(settings, algorithm, job.data.n, len(self.chains))
        self.trace = Trace.empty(len(self.chains) * self.length.draws, self.prior.k_max)
        self.thin = self.length.thin
        self.sweeps_done = 0

    def _advance(self, chain: Chain, first: int, stop: int, thin: int) -> None:
        total = len(self.chains) * (self.length.burn + self.length.draws * self.thin)
        step = max(_VALUES_A_CALL // (thin * max(self.job.data.n, _FULL_LENGTH_N)), 1)
        for begin in range(first, stop, step):
            end = min(begin + step, stop)
            self.algorithm.advance(chain, self.trace, begin, end, thin)
            self.sweeps_done += (end - begin) * thin
            self.job.progress(self.sweeps_done, total)

    def burn_in(self) -> None:
        points = landmarks(self.job)
        # Chains of unknown k start from a spread of k, in a random rotation.
        choices = np.clip(np.arange(2, _LARGEST_START + 1), self.prior.k_min, self.prior.k_max)
        turn = self.job.rng.random()
        for number, chain in enumerate(self.chains):
            k = choices[int((number + turn) / len(self.chains) * len(choices))]
            start(chain, points, int(k), _START_TRIALS)
            if self.length.burn:
                self._advance(chain, 0, 1, self.length.burn)
            chain.tally.tried[:] = chain.tally.accepted[:] = chain.tally.swaps = 0

    def fill(self, first: int) -> None:
        """Record each chain's draws from `first` on."""
        draws = self.length.draws
        for number, chain in enumerate(self.chains):
            self._advance(chain, number * draws + first, (number + 1) * draws, self.thin)

    def double(self) -> None:
        """Run as long again, keeping every other draw so that memory stays the same."""
        places = np.arange(len(self.trace.filled)).reshape(len(self.chains), -1)
        half = self.length.draws // 2
        kept, target = places[:, 1::2].ravel(), places[:, :half].ravel()
        self.trace.mixtures.put(target, self.trace.mixtures.take(kept))
        for column in self.trace[1:]:
            column[target] = column[kept]
        self.thin *= 2
        self.fill(half)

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
        tallies = [chain.tally for chain in self.chains]
        tried = np.sum([tally.tried for tally in tallies], axis=0)
        accepted = np.sum([tally.accepted for tally in tallies], axis=0)
        rates = {
            f"accept_{name}": accepted[j] / tried[j] for j, name in enumerate(JUMPS) if tried[j]
        }
        if self.algorithm.counts_swaps:
            sweeps = len(self.trace.filled) * self.thin
            rates["swap_rate"] = sum(tally.swaps for tally in tallies) / sweeps
        return rates


def run_chains(job: Job, settings: ChainSettings, algorithm: Algorithm) -> Posterior:
    run = _Run(job, settings, algorithm)
    run.burn_in()
    run.fill(0)
    posterior = run.posterior()
    for _ in range(run.length.doublings):
        if not posterior.problems:
            break
        run.double()
        posterior = run.posterior()
    return posterior
