"""Checks on what a user's generator returns."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from mixstudy.limits import MAX_K
from mixstudy.model.columns import check_shape
from mixstudy.model.parameters import component_parameter, without_unit_axes
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats
from mixstudy.schema import unknown_name

_PARAMETERS = ("weight", "mean", "variance")
_KEYS = ["y", "labels", "k", *_PARAMETERS, "density"]


def check_generated(returned: Any, n: int) -> tuple[Floats, Truth]:
    """The sample and truth that a generator's return value stands for, or else ValueError."""
    if (isinstance(returned, tuple) and len(returned) != n) or returned is None:
        raise ValueError(f"returned {type(returned).__name__}, not the sample or a dict with y")
    given = dict(returned) if isinstance(returned, Mapping) else {"y": returned}
    for key in given.keys() - set(_KEYS):
        raise ValueError(f"returned an {unknown_name('key', key, _KEYS)}")
    given = {key: value for key, value in given.items() if value is not None}
    if "y" not in given:
        raise ValueError("returned a dict without y, the sample")
    y = _numbers("y", given["y"])
    if y.ndim > 2 or len(y) != n or not y.size:
        raise ValueError(f"returned y of shape {y.shape}, not {n} numbers or {n} rows")
    check_shape(n, d := y[0].size)
    y = without_unit_axes(y.reshape(n, d), d)
    weight = _vector("weight", given["weight"]) if "weight" in given else None
    mean, variance = (_of_components(name, given, d) for name in _PARAMETERS[1:])
    parts = zip(_PARAMETERS, (weight, mean, variance), strict=True)
    counts = {name: len(part) for name, part in parts if part is not None}
    if "k" in given:
        counts["k"] = int(_whole("k", given["k"], 1)[0])
    if len(set(counts.values())) > 1:
        said = ", ".join(f"{count} in {name}" for name, count in counts.items())
        raise ValueError(f"returned different numbers of components: {said}")
    k = next(iter(counts.values()), None)
    if k is not None and not 1 <= k <= MAX_K:
        raise ValueError(f"returned {k} components; there may be from 1 to {MAX_K}")
    # Values of no component may take some of the weight.
    if weight is not None and (weight.min() <= 0 or weight.sum() > 1 + 1e-6):
        raise ValueError("returned weights that are not positive, or sum to more than 1")
    if variance is not None and d == 1 and variance.min() <= 0:
        raise ValueError("returned a variance that is not positive")
    labels = _whole("labels", given["labels"], n) if "labels" in given else None
    if labels is not None and not (labels.min() >= -1 and labels.max() < (k or MAX_K)):
        raise ValueError(
            f"returned labels from {labels.min()} to {labels.max()}; they count from 0 to "
            f"{(k or MAX_K) - 1}, with -1 for a value of no component"
        )
    if not callable(density := given.get("density")) and density is not None:
        raise ValueError("returned a density that is not a function")
    checked = density and partial(_density_at, density, d)
    return y, Truth(weight, mean, variance, labels, checked, k, checked if d == 2 else None)


def _numbers(name: str, given: Any) -> Floats:
    try:
        values = np.array(given, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise ValueError(f"returned a {name} that is not an array of numbers") from None
    if not np.isfinite(values).all():
        raise ValueError(f"returned {name} with a NaN or infinite entry")
    return values


def _of_components(name: str, given: Mapping[str, Any], d: int) -> Floats | None:
    if name not in given:
        return None
    if d == 1 and np.ndim(given[name]) < 3:
        return _vector(name, given[name])
    values = _numbers(name, given[name])
    return component_parameter(name, values, values.shape[:1], d)


def _vector(name: str, given: Any, length: int | None = None) -> Floats:
    values = _numbers(name, given)
    if values.shape[1:] not in ((), (1,)) or len(values) != (length or len(values)):
        wanted = f"{length} numbers" if length else "a number for each component"
        raise ValueError(f"returned {name} of shape {values.shape}, not {wanted}")
    return values.ravel()


def _whole(name: str, given: Any, length: int) -> Any:
    values = _vector(name, given, length)
    if (values != np.rint(values)).any():
        raise ValueError(f"returned {name} with a fraction, where whole numbers belong")
    return values.astype(np.int64)


def _density_at(density: Callable[[Floats], Any], d: int, x: Floats) -> Floats:
    points = without_unit_axes(np.array(x, float).reshape(-1, d), d)
    values = np.asarray(density(points), float)
    if values.size != len(points) or not (values >= 0).all():
        raise ValueError("the generator's density must give a number from 0 for each x of an array")
    return values.reshape(np.shape(x)[: None if d == 1 else -1])
