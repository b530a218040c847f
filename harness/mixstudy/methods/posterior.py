"""What every sampler, and every plug-in, hands to the metrics."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mixstudy.numerics.arrays import Floats, Ints


class Draws(NamedTuple):
    """Mixtures in the data's units, in any label order, padded with NaN beyond each draw's k."""

    k: Ints  # (chain, draw)
    weight: Floats  # (chain, draw, component)
    mean: Floats
    variance: Floats


@dataclass(frozen=True)
class Posterior:
    draws: Draws | None = None
    # Cube variables that the sampler knows better than its draws tell, such as p_k.
    values: dict[str, float | Floats] = field(default_factory=dict)
    # Why the fit is unreliable, in plain words; empty if it is not.
    problems: tuple[str, ...] = ()
    deviance: Floats | None = None  # (chain, draw), if the sampler has it anyway
    # Further points that may be the mode or the approximate MLE.
    candidates: Draws | None = None
