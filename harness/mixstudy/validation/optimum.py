"""EM against a general optimiser, on likelihoods in plain SciPy that share no code with it."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special, stats

from mixstudy.model.observations import Observations, observe
from mixstudy.model.prior import Prior
from mixstudy.numerics.arrays import Floats
from mixstudy.validation.checks import Verdict, sample

_N, _K = 400, 2
_TOLERANCE = 0.01  # in BIC and ICL
_WEIGHTS, _MEANS = np.array([0.6, 0.4]), np.array([[0.0, 0], [4, 2]])
_ROOTS = np.array([[[1, 0], [0.5, 1]], [[0.8, 0], [-0.6, 1.5]]])
_EXACT: dict[str, Any] = {"resolution": 0}
# Each case's d, its kind of covariance, and how it is recorded.
_CASES: dict[str, tuple[int, str, dict[str, Any]]] = {
    "exact": (1, "full", _EXACT),
    "rounded": (1, "full", {"resolution": 1.0}),
    "censored": (1, "full", _EXACT | {"censor_below": -1.0, "censor_above": 4.5}),
    "full": (2, "full", _EXACT),
    "diagonal": (2, "diagonal", _EXACT),
    "spherical, rounded": (2, "spherical", {"resolution": np.array([0.1, 1.5])}),
}


class _Model(NamedTuple):
    """Its free parameters are the weights' log odds, the means, and entries of Cholesky factors."""

    observations: Observations
    prior: Prior

    @property
    def _entries(self) -> Floats:
        """(entry, d, d): where each free entry goes in a factor."""
        d = self.observations.d
        singly = np.eye(d * d).reshape(d, d, d, d)
        kinds = {"full": singly[np.tril_indices(d)], "diagonal": singly[np.diag_indices(d)]}
        return np.asarray(kinds.get(self.prior.covariance, np.eye(d)[None]))

    def free(self, weights: Floats, means: Floats, variances: Floats) -> Floats:
        roots = np.linalg.cholesky(variances.reshape(_K, self.observations.d, -1))
        entries = np.einsum("jab,eab->je", roots, self._entries) / self._entries[0].sum()
        spreads = entries[: 1 if self.prior.variance == "common" else _K]
        return np.concatenate([np.log(weights[1:] / weights[0]), means.ravel(), spreads.ravel()])

    def _log_density(self, mean: Floats, root: Floats) -> Floats:
        """A rounded scalar has its cell's mean density; a rounded vector has wider variances."""
        recorded = self.observations
        if recorded.d > 1:
            blurred = root @ root.T + np.diag(recorded.steps**2 / 12)
            return np.asarray(stats.multivariate_normal.logpdf(recorded.values, mean, blurred))
        lower, upper, law = recorded.lower, recorded.upper, (mean[0], abs(root[0, 0]))
        widths = np.where((lower < upper) & np.isfinite(upper - lower), upper - lower, 1)
        masses = np.maximum(stats.norm.cdf(upper, *law) - stats.norm.cdf(lower, *law), 1e-300)
        points: Floats = stats.norm.logpdf(lower, *law)
        return np.asarray(np.where(lower == upper, points, np.log(masses / widths)))

    def _log_terms(self, free: Floats) -> Floats:
        d, entries = self.observations.d, self._entries
        odds, means, spreads = np.split(free, [_K - 1, _K - 1 + _K * d])
        roots = np.resize(np.tensordot(spreads.reshape(-1, len(entries)), entries, 1), (_K, d, d))
        terms = np.array(list(map(self._log_density, means.reshape(_K, d), roots)))
        return np.asarray(terms + special.log_softmax(np.append(0, odds))[:, None])

    def bic(self, free: Floats) -> float:
        deviance = -2 * np.logaddexp.reduce(self._log_terms(free)).sum()
        return float(deviance + len(free) * math.log(_N))

    def icl(self, free: Floats) -> float:
        return float(-2 * self._log_terms(free).max(axis=0).sum() + len(free) * math.log(_N))


def _gap(name: str, variance: str, case: str, rng: np.random.Generator) -> float:
    """How far the criteria are from those of the mixture, or BIC from that of the optimiser."""
    (d, kind, recording), labels = _CASES[case], rng.choice(_K, _N, p=_WEIGHTS)
    means, roots = _MEANS[:, :d], _ROOTS[:, :d, :d]
    y = means[labels] + np.einsum("iab,ib->ia", roots[labels], rng.normal(size=(_N, d)))
    if np.any(step := recording["resolution"]):
        y = np.round(y / step) * step
    prior = Prior.model_validate({"variance": variance, "covariance": kind})
    model = _Model(observe(y, **recording), prior)
    found = sample({"sampler": name, "k": _K}, model.observations, prior, rng)
    if found.draws is None or found.problems:
        return math.inf
    free = model.free(*(part[0, 0] for part in found.draws[1:]))
    bic, icl = (np.asarray(found.values[criterion])[-1] for criterion in ("bic", "icl"))
    starts = free, model.free(_WEIGHTS, means, roots @ roots.swapaxes(1, 2))
    lowest = min(optimize.minimize(model.bic, start, tol=1e-2).fun for start in starts)
    return float(np.abs([bic - model.bic(free), icl - model.icl(free), bic - lowest]).max())


def reaches_the_optimum(name: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    """Nothing here is left to chance, so the p-value is 1 or 0."""
    for variance, case in product(("separate", "common"), _CASES):
        gap = max(_gap(name, variance, case, rng) for _ in range(effort))
        yield Verdict("optimum", name, f"{variance}, {case}", gap, float(gap < _TOLERANCE))
