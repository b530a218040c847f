"""The likelihood, the prior density and classification, for whole tables of mixtures."""

import numpy as np

from mixstudy.model.components import new_mixture
from mixstudy.model.data import Data
from mixstudy.model.likelihood import evaluate, log_likelihood, new_rows, sum_rows
from mixstudy.model.mixture import Mixture
from mixstudy.model.standard_prior import StandardPrior, log_prior, variance_count
from mixstudy.model.table import MixtureTable, read_mixture
from mixstudy.numerics.arrays import Floats, Singles
from mixstudy.numerics.jit import kernel
from mixstudy.numerics.lanes import fma, load, store, widen


def log_likelihoods(data: Data, table: MixtureTable) -> Floats:
    return _log_likelihoods(data, table, new_mixture(data.units), new_rows(data, len(table.weight)))


def log_priors(data: Data, table: MixtureTable, prior: StandardPrior) -> Floats:
    """log p(weights, means, variances | k) in the data's units, for labelled components."""
    return _log_priors(data, table, new_mixture(data.units, prior), prior)


def classification(data: Data, table: MixtureTable) -> Floats:
    """(component, lane): the mean over mixtures of one k of each lane's probabilities."""
    rows = new_rows(data, len(table.weight))
    totals = np.zeros((table.k[0], *rows.shape[1:]))
    _add_probabilities(data, table, new_mixture(data.units), rows, totals)
    return np.asarray((totals / totals.sum(axis=0)).reshape(len(totals), -1))


@kernel
def _add_probabilities(
    data: Data, table: MixtureTable, mixture: Mixture, rows: Singles, totals: Floats
) -> None:
    for row in range(len(table.k)):
        read_mixture(mixture, table, row, data.units)
        evaluate(data, mixture, rows)
        for block in range(rows.shape[1]):
            scale = widen(1.0 / sum_rows(rows, block, mixture.k))
            for j in range(mixture.k):
                term = widen(load(rows, (j, block)))
                store(totals, (j, block), fma(term, scale, load(totals, (j, block))))


@kernel
def _log_likelihoods(data: Data, table: MixtureTable, mixture: Mixture, rows: Singles) -> Floats:
    result = np.empty(len(table.k))
    for row in range(len(result)):
        read_mixture(mixture, table, row, data.units)
        evaluate(data, mixture, rows)
        result[row] = log_likelihood(data, mixture)
    return result


@kernel
def _log_priors(data: Data, table: MixtureTable, mixture: Mixture, prior: StandardPrior) -> Floats:
    result = np.empty(len(table.k))
    for row in range(len(result)):
        read_mixture(mixture, table, row, data.units)
        log_unit = mixture.k * prior.log_mean_unit
        log_unit += variance_count(prior, mixture.k) * prior.log_variance_unit
        result[row] = log_prior(prior, mixture) - log_unit
    return result
