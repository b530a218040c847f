"""Calling a user's own method, and checking what it returns."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from mixstudy.methods.functions import load_function
from mixstudy.methods.job import Job
from mixstudy.methods.posterior import PARAMETERS, Draws, Posterior
from mixstudy.methods.settings import PluginCall
from mixstudy.model.parameters import component_parameter
from mixstudy.numerics.arrays import Floats, Ints
from mixstudy.schema import unknown_name
from mixstudy.variables import VARIABLES

_PROBABILITIES = ("p_k", "p_filled")
_BOUNDS = ("lower", "upper")
_KEYS = [*PARAMETERS, *_PROBABILITIES, "labels", "extra", "problems"]
_SUM_TOLERANCE = 1e-5  # single precision passes


class Plugin:
    """A user's function, in the form that the fitting engine calls."""

    def __init__(self, call: PluginCall) -> None:
        self.known_k, self._keywords = call.k, call.keywords
        self._function = load_function(
            call.callable, ("y", "prior", "rng"), self._keywords, _BOUNDS
        )
        parameters = inspect.signature(self._function).parameters
        self._bounds = [bound for bound in _BOUNDS if bound in parameters]

    def __call__(self, job: Job) -> Posterior:
        observations, prior, rng = job.observations, job.stated_prior, job.rng
        # Copies, since the metrics read these arrays after a function that may sort them.
        bounds = {bound: getattr(observations, bound).copy() for bound in self._bounds}
        y, resolved = observations.values.copy(), prior.resolve(observations)
        returned = self._function(y, resolved, rng, **bounds, **deepcopy(self._keywords))
        return check_returned(returned, prior.k_max, self.known_k, len(y), observations.d)


def check_returned(
    returned: Any, k_max: int, known_k: int | None = None, n: int = 0, d: int = 1
) -> Posterior:
    """The posterior that a plug-in's return value stands for. Raises ValueError on a fault."""
    if isinstance(returned, np.ndarray | list):
        returned = {"p_k": returned}
    if not isinstance(returned, Mapping):
        raise ValueError(f"returned {type(returned).__name__}, not p(k) or a dict of results")
    given = {str(key).removeprefix("component_"): returned[key] for key in returned}
    for key in given:
        if key not in _KEYS:
            raise ValueError(f"returned an {unknown_name('key', key, _KEYS)}")
    if known_k and "p_k" in given:
        raise ValueError(f"returned p_k, though the spec gives it k = {known_k}")
    values: dict[str, float | Floats] = {
        name: _check_probabilities(name, given[name], known_k or k_max)
        for name in _PROBABILITIES
        if name in given
    }
    draws = _check_draws(given, k_max, known_k, d) if given.keys() & PARAMETERS else None
    labels = _check_labels(given["labels"], n) if "labels" in given else None
    if draws is None and labels is None and not values:
        raise ValueError("returned neither p_k nor draws of weight, mean and variance, nor labels")
    values |= _check_extra(given.get("extra", {}))
    problems = given.get("problems", ())
    problems = [problems] if isinstance(problems, str) else problems
    return Posterior(draws, values, tuple(map(str, problems)), labels=labels)


def _check_labels(given: Any, n: int) -> Ints:
    """Any whole numbers name the classes. Each -1, a value of no class, stands alone."""
    labels = _numbers("labels", given)
    if labels.shape != (n,) or not (np.isfinite(labels) & (labels == np.floor(labels))).all():
        raise ValueError(f"returned labels that are not {n} whole numbers, one for each value")
    labels[labels == -1] = max(labels.max(), 0) + 1 + np.arange(np.count_nonzero(labels == -1))
    return np.asarray(np.unique(labels, return_inverse=True)[1], np.int64)


def _check_extra(given: Any) -> dict[str, float]:
    if not isinstance(given, Mapping):
        raise ValueError(f"returned extra as {type(given).__name__}, not a dict of numbers")
    extra = {}
    for name, value in given.items():
        if name in VARIABLES:
            raise ValueError(f"returned an extra named {name!r}, which is a variable of mixstudy's")
        number = np.asarray(value)
        if not isinstance(name, str) or number.ndim or number.dtype.kind not in "fiub":
            raise ValueError(f"returned an extra {name!r} that is not one number under a name")
        extra[name] = float(number)
    return extra


def _numbers(name: str, given: Any) -> Floats:
    try:
        return np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"returned a {name} that is not a rectangular array of numbers") from None


def _check_probabilities(name: str, given: Any, k_max: int) -> Floats:
    probabilities = _numbers(name, given)
    if probabilities.ndim != 1 or not 0 < probabilities.size <= k_max:
        raise ValueError(
            f"returned {name} of shape {probabilities.shape}; it should list the probabilities "
            f"of k = 1, 2, ... up to at most k_max = {k_max}"
        )
    if not probabilities.min() >= 0:
        raise ValueError(f"returned {name} with a negative or NaN entry")
    if abs((total := float(probabilities.sum())) - 1) > _SUM_TOLERANCE:
        raise ValueError(f"returned {name} that sums to {total:g}, not 1")
    return probabilities / total


def _check_draws(given: Mapping[str, Any], k_max: int, known_k: int | None, d: int) -> Draws:
    if missing := [name for name in PARAMETERS if name not in given]:
        raise ValueError(f"returned draws with no {' or '.join(missing)}")
    weight = _numbers("weight", given["weight"])
    if not 1 <= weight.ndim <= 3 or not weight.size:
        raise ValueError(
            f"returned weight of shape {weight.shape}; weight, mean and variance should share one "
            "shape: (component), (draw, component) or (chain, draw, component)"
        )
    mean, variance = (
        component_parameter(name, _numbers(name, given[name]), weight.shape, d)
        for name in PARAMETERS[1:]
    )
    weight, mean, variance = (x[(None,) * (3 - weight.ndim)] for x in (weight, mean, variance))
    k = (~np.isnan(weight)).sum(axis=-1, dtype=np.int64)
    padded = np.arange(weight.shape[-1]) >= k[..., None]
    if any((np.isnan(array).T != padded.T).any() for array in (weight, mean, variance)):
        raise ValueError("returned NaN in a draw; NaN may only pad all three arrays past its k")
    if np.isinf(mean).any() or np.isinf(variance).any() or (d == 1 and (variance <= 0).any()):
        raise ValueError("returned an infinite mean, or a variance that is not positive and finite")
    totals = np.nansum(weight, axis=-1, keepdims=True)
    if (weight < 0).any() or (np.abs(totals - 1) > _SUM_TOLERANCE).any():
        raise ValueError("returned weights that are negative or do not sum to 1 in every draw")
    if known_k and (k != known_k).any():
        raise ValueError(f"returned draws with k other than the given {known_k}")
    if (largest := int(k.max())) > (known_k or k_max):
        raise ValueError(f"returned a draw with {largest} components, but k_max is {k_max}")
    trimmed = (array[:, :, :largest].copy() for array in (weight / totals, mean, variance))
    return Draws(k, *trimmed)
