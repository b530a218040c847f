"""The draws of one fit, with what is worked out from them only once."""

from functools import cached_property

import numpy as np

from mixstudy.errors import InputError
from mixstudy.methods.convergence import chain_batches
from mixstudy.methods.job import Job, as_table
from mixstudy.methods.posterior import Draws, Posterior
from mixstudy.metrics.filled import filled_counts
from mixstudy.metrics.labels import in_order_of_means
from mixstudy.model.densities import log_likelihoods, log_priors
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Floats, Ints

Values = dict[str, float | Floats]


def _with_k(table: MixtureTable, k: int) -> Ints:
    if not len(index := np.flatnonzero(table.k == k)):
        raise InputError(f"no draw has k = {k}")
    return index


class Sampled:
    def __init__(self, job: Job, posterior: Posterior) -> None:
        if posterior.draws is None:
            raise InputError("this method gives no draws")
        self.job, self.posterior = job, posterior
        self.draws: Draws = posterior.draws
        self.table = as_table(self.draws)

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
        return filled_counts(self.job, self.unlabelled)

    @cached_property
    def batch(self) -> Ints:
        given = self.posterior.batch
        return chain_batches(*self.draws.k.shape) if given is None else given

    @cached_property
    def modal_k(self) -> int:
        return int(np.bincount(self.table.k).argmax())

    def given(self, k: int | None) -> MixtureTable:
        """The draws with this k, or all of them."""
        return self.table if k is None else self.table.take(_with_k(self.table, k))

    def best(self, k: int, by_likelihood: bool = False) -> MixtureTable:
        """The sampled point with this k of highest posterior density, or likelihood."""
        table, score = self.table, self.deviance.ravel() / -2
        if self.posterior.candidates is not None:
            table = as_table(self.posterior.candidates)
            score = log_likelihoods(self.job.data, table)
        if len(index := _with_k(table, k)) < len(table.k):
            table, score = table.take(index), score[index]
        if not by_likelihood:
            score = score + log_priors(self.job.data, table, self.job.standard_prior(k))
        return in_order_of_means(table.take(np.array([score.argmax()])))
