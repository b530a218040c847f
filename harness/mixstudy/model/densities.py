"""The likelihood, the prior density and classification, for whole tables of mixtures."""

import math

import numpy as np

from mixstudy.model.data import Data
from mixstudy.model.likelihood import evaluate, log_likelihood, new_rows
from mixstudy.model.mixture import Mixture
from mixstudy.model.standard_prior import StandardPrior, log_prior, variance_count
from mixstudy.model.table import MixtureTable, read_mixture
from mixstudy.numerics.arrays import Floats, Ints, Singles
from mixstudy.numerics.jit import kernel


def log_likelihoods(data: Data, table: MixtureTable) -> Floats:
    return _log_likelihoods(data, table, Mixture.zeros(), new_rows(data, len(table.weight)))


def log_priors(data: Data, table: MixtureTable, prior: StandardPrior) -> Floats:
    """log p(weights, means, variances | k) in the data's units, for labelled components."""
    return _log_priors(data, table, Mixture.zeros(), prior)


def classification(data: Data, lane: Ints, single: MixtureTable) -> Floats:
    """(observation, component) probabilities under a table of one mixture."""
    rows = new_rows(data, len(single.weight))
    _log_likelihoods(data, single, Mixture.zeros(), rows)
    terms = rows.reshape(len(rows), -1)[: single.k[0], lane].T.astype(float)
    return np.asarray(terms / terms.sum(axis=1, keepdims=True))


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
    result, log_scale = np.empty(len(table.k)), math.log(data.units.scale)
    for row in range(len(result)):
        read_mixture(mixture, table, row, data.units)
        dimensions = mixture.k + 2 * variance_count(prior, mixture.k)
        result[row] = log_prior(prior, mixture) - dimensions * log_scale
    return result
