"""Scores of a posterior over a count (components, or filled components), for many fits at once."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mixstudy_analysis.errors import AnalysisError

Floats = NDArray[np.float64]

# A mass of exactly 0.95, such as 19 draws of 20, must not fall short through rounding.
ROUNDING = 1e-7
CREDIBLE_MASS = 0.95 - ROUNDING


class CountPosterior:
    """`probabilities` has the counts 1, 2, ... last. Scores are NaN for a fit without one.

    Those that need the truth are NaN where it is missing, and a point estimate has no interval.
    """

    def __init__(self, probabilities: Floats, truth: Floats, is_point: NDArray[np.bool_]) -> None:
        self._present = ~np.isnan(probabilities[..., 0])
        self._no_truth, self._is_point = np.isnan(truth), is_point
        # Past a fit's own k_max the store may hold NaN, which stands for 0.
        self._p: Floats = np.nan_to_num(probabilities[self._present], copy=False)
        self._truth = truth[self._present][:, None]
        self._counts = np.arange(1, probabilities.shape[-1] + 1)
        if np.any(np.abs(self._p.sum(-1) - 1) > 1e-4):
            raise AnalysisError("a posterior of k does not sum to 1; keep the cube's whole k axis")

    def _spread(self, scores: NDArray[np.generic]) -> Floats:
        spread = np.full(self._present.shape + scores.shape[1:], np.nan)
        spread[self._present] = scores
        return spread

    def _mass_at(self, counts: Floats) -> Floats:
        return np.asarray(self._p.sum(-1, where=self._counts == counts))

    def probabilities(self) -> Floats:
        return self._spread(self._p)

    @cached_property
    def mode(self) -> Floats:
        """Ties go to the smaller count."""
        return self._spread(self._p.argmax(-1) + 1)

    @cached_property
    def error(self) -> Floats:
        return self.mode - self._spread(self._truth[:, 0])

    def mean(self) -> Floats:
        return self._spread((self._p * self._counts).sum(-1))

    def quantile(self, level: float) -> Floats:
        counts = self._spread((self._p.cumsum(-1) < level - ROUNDING).sum(-1) + 1)
        return np.where(self._is_point, np.nan, counts)

    def probability_of_truth(self) -> Floats:
        return np.where(self._no_truth, np.nan, self._spread(self._mass_at(self._truth)))

    def probability_of(self, counts: Floats) -> Floats:
        mass = self._spread(self._mass_at(counts[self._present][:, None]))
        return np.where(np.isnan(counts), np.nan, mass)

    def ranked_probability_score(self) -> Floats:
        gaps = self._p.cumsum(-1) - (self._counts >= self._truth)
        # Each count between the end of the axis and the truth has a gap of 1.
        beyond = np.maximum(self._truth[:, 0] - 1 - self._counts[-1], 0)
        return self._spread((gaps**2).sum(-1) + beyond)

    def set_size(self) -> Floats:
        """The size of the smallest set of counts that holds 95% of the mass."""
        most_probable_first = np.sort(self._p, axis=-1)[:, ::-1]
        sizes = self._spread((most_probable_first.cumsum(-1) < CREDIBLE_MASS).sum(-1) + 1)
        return np.where(self._is_point, np.nan, sizes)

    def set_covers(self) -> Floats:
        """The truth is in that set if the counts that enter before it leave room."""
        own = self._mass_at(self._truth)[:, None]
        earlier = (self._p > own) | ((self._p == own) & (self._counts < self._truth))
        covers = self._spread(self._p.sum(-1, where=earlier) < CREDIBLE_MASS)
        return np.where(self._is_point | self._no_truth, np.nan, covers)
