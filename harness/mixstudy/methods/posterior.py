"""What every method, built in or not, hands to the metrics."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from mixstudy.numerics.arrays import Floats, Ints


class Draws(NamedTuple):
    """Mixtures in the data's units, in any label order, padded with NaN beyond each draw's k."""

    k: Ints  # (chain, draw)
    weight: Floats  # (chain, draw, component)
    mean: Floats  # with one more axis for vectors
    variance: Floats  # with two


PARAMETERS = Draws._fields[1:]


@dataclass(frozen=True)
class Posterior:
    draws: Draws | None = None
    # Variables that the method knows better than its draws tell, such as p_k.
    values: dict[str, float | Floats] = field(default_factory=dict)
    # Why the fit is unreliable, in plain words; empty if it is not.
    problems: tuple[str, ...] = ()
    # (chain, draw), if the method has them anyway.
    deviance: Floats | None = None
    filled: Ints | None = None
    concentration: Floats | None = None  # of the weights, if it is random
    # For draws that are no Markov chains: the batch of each, from 0. Batches are independent.
    batch: Ints | None = None
    # Further points that may be the mode or the approximate MLE.
    candidates: Draws | None = None
    labels: Ints | None = None  # the method's own partition of the sample
    # Works on, for a better posterior. It is called while the diagnostics ask for one.
    longer: Callable[[], "Posterior"] | None = None

    @property
    def is_point(self) -> bool:
        """A sampler that was cut down to one draw gives no point estimate."""
        is_sampled = self.filled is not None or self.batch is not None
        return self.draws is not None and self.draws.k.size == 1 and not is_sampled
