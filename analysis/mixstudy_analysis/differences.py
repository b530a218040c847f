"""Paired differences between a study's methods, priors or recordings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mixstudy_analysis.arms import Arms, Cube, Selection
from mixstudy_analysis.blocks import Fits
from mixstudy_analysis.errors import AnalysisError, NoEstimateError, listed, require
from mixstudy_analysis.measures import Measure, find_measures
from mixstudy_analysis.methods import true_k_methods, unknown_k_methods
from mixstudy_analysis.pairing import PAIRED_FACTORS, paired
from mixstudy_analysis.posteriors import Floats
from mixstudy_analysis.tally import tally


def contrast(
    cube: Cube,
    a: str,
    b: str,
    variable: str,
    factor: str | None = None,
    select: Selection | None = None,
) -> pd.DataFrame:
    """A measure of `a` less that of `b`, over the samples where both have a value.

    `a` and `b` are two methods, priors or recordings; `factor` says which, if names are shared.
    `variable` is a variable of the cube or a measure. The columns are those of `summarize`.
    """
    arms = Arms.of(cube, select)
    factor = _paired_factor(arms, a, b) if factor is None else factor
    factor = "method" if factor == "estimator" else factor
    require("paired factor", factor, PAIRED_FACTORS)
    table = differences(arms, [a], b, find_measures(arms, [variable])[0], factor)
    table[factor] = table[factor].cat.rename_categories([f"{a} - {b}"])
    # A difference between two levels has no one value of the numbers that were swept in them.
    return table.drop(columns=[x for x in table if arms.swept.get(str(x)) == factor])


def _paired_factor(arms: Arms, a: str, b: str) -> str:
    labels = {factor: set(arms.levels(factor)) for factor in PAIRED_FACTORS}
    holding = [factor for factor in labels if {a, b} <= labels[factor]]
    if len(holding) > 1:
        raise AnalysisError(f"{a!r} and {b!r} are levels of {' and '.join(holding)}; give `factor`")
    # With no factor that holds both, the one that holds either makes the best message.
    either = [factor for factor in labels if {a, b} & labels[factor]]
    return (holding or either or ["method"])[0]


def differences(
    arms: Arms, compared: Sequence[str], baseline: str, measure: Measure, factor: str = "method"
) -> pd.DataFrame:
    """Each of the compared levels less the baseline, under the compared level's own label."""
    known = arms.levels(factor)
    for level in {*compared, baseline} - set(known):
        require(factor, level, known)
    none = f"{listed(compared)} and {baseline} have no pairs"
    sides = paired(arms, factor, compared, baseline)
    if not sides:
        raise NoEstimateError(f"{none}: they were not run on the same samples")
    table = (
        _difference_of_roots(sides, measure) if measure.kind == "root" else _mean(sides, measure)
    )
    if table["n_used"].any():
        return table
    for side, names in zip(sides, (compared, [baseline]), strict=True):
        if not tally([side], [measure])["n_used"].any():
            raise NoEstimateError(
                f"{none}: no finished fit of {listed(names)} gives {measure.name}"
            )
    raise NoEstimateError(f"{none}: there is no sample on which both gave {measure.name}")


def _mean(sides: Sequence[Arms], measure: Measure, a: float = 1, b: float = -1) -> pd.DataFrame:
    """The mean over complete pairs of a times the first score plus b times the second."""

    def score(left: Fits, right: Fits) -> Floats:
        return a * measure.score(left) + b * measure.score(right)

    return tally(sides, [replace(measure, kind="mean", score=score)])


def _difference_of_roots(sides: Sequence[Arms], measure: Measure) -> pd.DataFrame:
    """The delta method, on the two mean squared errors and their covariance."""
    table, *squared = (_mean(sides, measure, *signs) for signs in ((1, -1), (1, 0), (0, 1)))
    roots = [each["estimate"] ** 0.5 for each in squared]
    slopes = [(0.5 / root).where(root > 0, 0) for root in roots]
    variances = [each["mcse"] ** 2 for each in squared]
    twice_covariance = variances[0] + variances[1] - table["mcse"] ** 2
    variance = slopes[0] ** 2 * variances[0] + slopes[1] ** 2 * variances[1]
    variance -= slopes[0] * slopes[1] * twice_covariance
    return table.assign(estimate=roots[0] - roots[1], mcse=np.sqrt(variance.clip(lower=0)))


def dic_differences(arms: Arms, a: str | None, b: str | None) -> tuple[pd.DataFrame, str]:
    """DIC of `a`, by default each method with unknown k, less that of `b`; and b's name."""
    compared = [a] if a else unknown_k_methods(arms)
    told = set(true_k_methods(arms))
    baseline = b or next((method for method in arms.levels("method") if method in told), None)
    compared = [method for method in compared if a or method != baseline]
    if baseline is None or not compared:
        raise NoEstimateError(
            "this cube lacks a method with unknown k, or one with the true k; name `a` and `b`"
        )
    return differences(arms, compared, baseline, find_measures(arms, ["dic"])[0]), baseline
