"""Distances between the true and the predictive density of vectors, by quasi-random points.

Half of the points come from the predictive density g, and half from heavy-tailed copies of the
true components. With f the true density, the integrands are f log(f / g) - f + g and
(sqrt f - sqrt g)^2 / 2. Both vanish to second order where g is near f, so the error is a share of
the distance, however small that is.
"""

import math
from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, ndtri, xlogy

from mixstudy.errors import InputError
from mixstudy.model.matrices import cholesky, colour, covariance_of, diagonals, whiten
from mixstudy.model.table import MixtureTable
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats, Ints

_SHIFTS = 8  # independent copies of the points, whose spread gives the error
_FEWEST, _MOST = 128, 2048  # points in each copy, for each half
_GOAL = 0.015  # standard error, as a share of the divergence
_MASS_GOAL, _MASS_TOLERANCE = 0.01, 0.05
_OF_SAMPLE = 0.1  # the weight of the copy that covers the whole sample
_BITS = 30


class _Components(NamedTuple):
    weights: Floats
    means: Floats
    variances: Floats

    def points(self, choice: Floats, z: Floats) -> Floats:
        which = np.cumsum(self.weights)[:-1].searchsorted(choice * self.weights.sum())
        chosen, place = np.unique(which, return_inverse=True)
        return np.asarray(self.means[which] + colour(cholesky(self.variances[chosen]), place, z))

    def log_heavy_density(self, x: Floats) -> Floats:
        """Each component is a t with two degrees of freedom."""
        d, terms = x.shape[1], []
        for weight, mean, root in zip(
            self.weights, self.means, cholesky(self.variances), strict=True
        ):
            z = whiten(root, x - mean)
            height = math.log(weight) - np.log(diagonals(root)).sum()
            terms.append(height - (1 + d / 2) * np.log1p(np.einsum("ij,ij->i", z, z) / 2))
        constant = math.lgamma(1 + d / 2) - d / 2 * math.log(2 * math.pi)
        return np.asarray(logsumexp(terms, axis=0) + constant)


def _cover(truth: Truth, values: Floats) -> _Components:
    means, variances = values.mean(axis=0)[None], covariance_of(values)[None]
    if truth.means is None or truth.variances is None:
        return _Components(np.ones(1), means, variances)
    weights = np.ones(len(truth.means)) if truth.weights is None else truth.weights
    return _Components(
        np.append((1 - _OF_SAMPLE) * weights / weights.sum(), _OF_SAMPLE),
        np.concatenate([truth.means, means]),
        np.concatenate([truth.variances, variances]),
    )


def _pooled(table: MixtureTable) -> _Components:
    """Every draw's components, with like ones side by side, as even points need them."""
    used = np.arange(len(table.weight))[:, None] < table.k
    order = np.argsort(table.mean[used][:, 0], kind="stable")
    return _Components(*(part[used][order] for part in table[1:]))


@cache
def _sobol(columns: int) -> Ints:
    from scipy.stats import qmc  # slow to import, and scalars never need it

    points = qmc.Sobol(columns, scramble=False, bits=_BITS).random(_MOST)
    return np.asarray(points * 2**_BITS, np.int64)


def _shifts(values: Floats, columns: int) -> NDArray[np.int64]:
    """Digital shifts from the sample: methods share them, and their errors average out."""
    seed = int.from_bytes(blake2b(values.astype("<f8").tobytes(), digest_size=8).digest(), "little")
    words = np.random.PCG64(seed).random_raw((_SHIFTS, 1, columns))
    return np.asarray(words >> np.uint64(64 - _BITS), np.int64)


def vector_distances(
    table: MixtureTable, log_fitted: Callable[[Floats], Floats], truth: Truth, values: Floats
) -> dict[str, float]:
    """`log_fitted` is the log of the table's mean density."""
    assert truth.density is not None
    cover, pooled, columns = _cover(truth, values), _pooled(table), values.shape[1] + 2
    shifts, sums, done = _shifts(values, columns), np.zeros((3, _SHIFTS)), 0
    while done < _MOST:
        fresh = _sobol(columns)[done : (done := max(2 * done, _FEWEST))]
        uniform = ((fresh ^ shifts).reshape(-1, columns) + 0.5) / 2**_BITS
        choice, z = uniform[:, 0], ndtri(uniform[:, 1:-1])
        heavy = cover.points(choice, z / np.sqrt(-np.log(uniform[:, -1:])))
        with np.errstate(invalid="ignore", divide="ignore"):
            drawn = pooled.points(choice, z)
        for x in (heavy, drawn):
            terms = _terms(x, truth.density, log_fitted, cover)
            sums += terms.reshape(3, _SHIFTS, -1).sum(axis=2)
        kl, squared, mass = sums / (2 * done)
        is_precise = kl.std(ddof=1) <= _GOAL * kl.mean() * math.sqrt(_SHIFTS)
        if is_precise and abs(mass.mean() - 1) < _MASS_GOAL:
            break
    if not abs(mass.mean() - 1) < _MASS_TOLERANCE:
        raise InputError(f"the true density integrates to {mass.mean():.3g}, not 1")
    return {"kl": float(kl.mean()), "hellinger": math.sqrt(min(squared.mean(), 1))}


def _terms(
    x: Floats,
    density: Callable[[Floats], Floats],
    log_fitted: Callable[[Floats], Floats],
    cover: _Components,
) -> Floats:
    """(3, point): the two integrands and f, over the density that the points come from."""
    # An empty component can be too wide for its points to be computed. There g is all there is.
    terms, is_real = np.tile([[2.0], [1.0], [0.0]], len(x)), np.isfinite(x).all(axis=1)
    x = x[is_real]
    log_g = log_fitted(x)
    log_source = np.logaddexp(log_g, cover.log_heavy_density(x)) - math.log(2)
    with np.errstate(divide="ignore"):
        f = np.exp(np.log(density(x)) - log_source)
    g, log_g = np.exp(log_g - log_source), np.where(f > 0, log_g - log_source, 0)
    terms[:, is_real] = xlogy(f, f) - f * log_g - f + g, (np.sqrt(f) - np.sqrt(g)) ** 2 / 2, f
    return terms
