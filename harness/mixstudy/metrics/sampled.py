"""The draws of one fit, with what is worked out from them only once."""

from functools import cached_property

import numpy as np

from mixstudy.errors import InputError
from mixstudy.methods.convergence import chain_batches
from mixstudy.methods.draws import as_table
from mixstudy.methods.job import Job
from mixstudy.methods.posterior import Draws, Posterior
from mixstudy.metrics.filled import filled_counts, freshly_filled, only
from mixstudy.metrics.labels import in_order_of_means
from mixstudy.model.densities import log_likelihoods, log_priors
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Floats, Ints

Values = dict[str, float | Floats]


def has_k(job: Job, posterior: Posterior, known_k: int | None) -> bool:
    """A method that is given k, or gives p(k) itself, has one under any prior."""
    return job.prior.has_k or bool(known_k) or "p_k" in posterior.values


class Sampled:
    def __init__(self, job: Job, posterior: Posterior, known_k: int | None = None) -> None:
        if posterior.draws is None:
            raise InputError("this method gives no draws")
        self.job, self.posterior = job, posterior
        self.draws: Draws = posterior.draws
        self.table = as_table(self.draws)
        self.has_k = has_k(job, posterior, known_k)

    @cached_property
    def counted(self) -> MixtureTable:
        """What is conditioned on: the whole draws or, where there is no k, their filled parts."""
        if self.has_k or self.posterior.is_point:
            return self.table
        if self.posterior.filled is None:
            whole = self.unlabelled
            return only(whole, freshly_filled(self.job, whole, 1)[0])
        pieces = np.arange(len(self.table.weight))[:, None]
        return only(self.table, pieces < self.posterior.filled.ravel())

    def condition(self, k: int) -> str:
        return f"k = {k}" if self.has_k else f"{k} filled component{'s' * (k != 1)}"

    @cached_property
    def unlabelled(self) -> MixtureTable:
        return in_order_of_means(self.table)

    @cached_property
    def deviance(self) -> Floats:
        """(chain, draw)"""
        if self.posterior.deviance is not None:
            return self.posterior.deviance
        return -2 * log_likelihoods(self.job.data, self.unlabelled).reshape(self.draws.k.shape)

    @cached_property
    def filled(self) -> Ints:
        """(repeat, draw): how many components held an observation."""
        if self.posterior.is_point:
            return self.draws.k
        if self.posterior.filled is not None:
            return self.posterior.filled.reshape(1, -1)
        if not self.has_k:
            return self.counted.k[None]
        return filled_counts(self.job, self.unlabelled)

    @cached_property
    def batch(self) -> Ints:
        given = self.posterior.batch
        return chain_batches(*self.draws.k.shape) if given is None else given

    @cached_property
    def modal_k(self) -> int:
        return int(np.bincount(self.counted.k).argmax())

    def _with_k(self, table: MixtureTable, k: int) -> Ints:
        if not len(index := np.flatnonzero(table.k == k)):
            raise InputError(f"no draw has {self.condition(k)}")
        return index

    def given(self, k: int | None) -> MixtureTable:
        """The whole draws with this k, or all of them."""
        return self.table if k is None else self.table.take(self._with_k(self.counted, k))

    def components_given(self, k: int) -> MixtureTable:
        return self.counted.take(self._with_k(self.counted, k))

    def best(self, k: int, by_likelihood: bool = False) -> MixtureTable:
        """The sampled point with this k of highest posterior density, or likelihood."""
        job, candidates = self.job, self.posterior.candidates
        table = self.counted if candidates is None else as_table(candidates)
        is_as_drawn, index = table is self.table, self._with_k(table, k)
        if len(index) < len(table.k):
            table = table.take(index)
        if is_as_drawn:
            score = self.deviance.ravel()[index] / -2
        else:
            score = log_likelihoods(job.data, table)
        if not by_likelihood:
            score = score + log_priors(job.data, table, job.standard_prior(k))
        return in_order_of_means(table.take(np.array([score.argmax()])))
