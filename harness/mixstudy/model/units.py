"""The standard units in which kernels see a sample."""

from typing import Any, NamedTuple, cast

import numpy as np

from mixstudy.model.observations import Observations
from mixstudy.numerics.arrays import Floats


class Units(NamedTuple):
    """standard value = (value - center) / scale"""

    center: Any  # numbers; VectorUnits stands in for this class, with arrays
    scale: Any
    start: float = 0.0  # the sample's range is from here to 1 above, in standard units

    @classmethod
    def of(cls, observations: Observations, is_spherical: bool = False) -> "Units":
        values = observations.values
        if values.ndim > 1:
            return cast(Units, VectorUnits.of(values, is_spherical))
        if not len(values):
            return cls(0.0, 1.0)
        center, scale = float(np.median(values)), float(np.ptp(values))
        return cls(center, scale, (float(values.min()) - center) / scale)


class VectorUnits(NamedTuple):
    center: Floats
    scale: Floats
    # What rounding adds to each variance, in standard units. Mixtures gain it when they are read
    # from a table, so that their densities suit the recorded points.
    blur: Floats

    @classmethod
    def of(cls, values: Floats, is_spherical: bool) -> "VectorUnits":
        d = values.shape[1]
        if not len(values):
            return cls(np.zeros(d), np.ones(d), np.zeros(d))
        ranges = np.ptp(values, axis=0)
        scale = np.full(d, ranges.max()) if is_spherical else ranges
        return cls(np.median(values, axis=0), scale, np.zeros(d))
