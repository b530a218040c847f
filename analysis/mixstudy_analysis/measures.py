"""Every performance measure, declared once as an average over replicates of one score a fit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import xarray as xr

from mixstudy_analysis.blocks import Fits
from mixstudy_analysis.layout import (
    DIMENSIONS,
    FAILED,
    NOT_RUN,
    TIMED_OUT,
    UNRELIABLE,
    levels,
    require,
)
from mixstudy_analysis.posteriors import CountPosterior, Floats

PARAMETERS = ("weight", "mean", "variance")

# mean: of any score. fraction: of a score within [0, 1]. share: of a score that is 0 or 1.
# root: the square root of the mean of a squared error.
Kind = Literal["mean", "fraction", "share", "root"]


@dataclass(frozen=True)
class Measure:
    name: str
    words: str
    kind: Kind
    needs: tuple[str, ...]
    # Takes one block for each of the methods that it compares; NaN leaves a fit out.
    score: Callable[..., Floats]
    axis: Literal["k", "component"] | None = None


def is_zero(error: Floats) -> Floats:
    return np.where(np.isnan(error), np.nan, error == 0)


def _mean_of(variable: str, words: str, kind: Kind = "mean") -> Measure:
    return Measure(variable, words, kind, (variable,), lambda fits: fits[variable])


def _count_measures(prefix: str, count: str) -> Iterator[Measure]:
    needs = (f"p_{prefix}", f"{prefix}_true")

    def of(name: str, words: str, kind: Kind, score: Callable[[CountPosterior], Floats]) -> Measure:
        return Measure(
            f"{prefix}_{name}", words, kind, needs, lambda fits: score(fits.posterior(*needs))
        )

    yield of("accuracy", f"Accuracy for {count}", "share", lambda p: is_zero(p.error))
    yield of(
        "probability",
        f"Posterior probability of the true {count}",
        "fraction",
        CountPosterior.probability_of_truth,
    )
    yield of("bias", f"Bias of the modal {count}", "mean", lambda p: p.error)
    yield of("rmse", f"RMSE of the modal {count}", "root", lambda p: p.error**2)
    yield of("mean", f"Posterior mean of {count}", "mean", CountPosterior.mean)
    yield of(
        "rps",
        f"Ranked probability score for {count}",
        "mean",
        CountPosterior.ranked_probability_score,
    )
    yield of("coverage", f"Coverage of the 95% set for {count}", "share", CountPosterior.set_covers)
    yield of("set_size", f"Size of the 95% set for {count}", "mean", CountPosterior.set_size)
    yield Measure(
        f"{prefix}_mass_at_max",
        f"Mass of {count} at the prior's limit",
        "fraction",
        (*needs, "k_max"),
        lambda fits: fits.posterior(*needs).probability_of(fits["k_max"]),
    )
    yield Measure(
        needs[0],
        f"Mean posterior probability of {count}",
        "fraction",
        needs,
        lambda fits: fits.posterior(*needs).probabilities(),
        "k",
    )


def _over_components(scores: Floats) -> Floats:
    """Components of one fit are not independent, so each fit gives one score."""
    present = ~np.isnan(scores)
    return np.asarray(scores.sum(-1, where=present) / present.sum(-1))


def _parameter_measures(parameter: str) -> Iterator[Measure]:
    estimate, truth = f"component_{parameter}", f"true_{parameter}"
    point = (estimate, truth)
    interval = (f"{estimate}_lower", f"{estimate}_upper", truth)

    def error(fits: Fits) -> Floats:
        return fits[estimate] - fits[truth]

    def covers(fits: Fits) -> Floats:
        lower, upper, true = (fits[name] for name in interval)
        return is_zero(np.maximum(np.maximum(lower - true, true - upper), 0))

    yield Measure(
        f"{parameter}s_rmse",
        f"RMSE of the {parameter}s",
        "root",
        point,
        lambda fits: _over_components(error(fits) ** 2),
    )
    yield Measure(
        f"{parameter}s_coverage",
        f"Coverage of the {parameter}s",
        "fraction",
        interval,
        lambda fits: _over_components(covers(fits)),
    )
    yield Measure(f"{estimate}_bias", "Bias", "mean", point, error, "component")
    yield Measure(f"{estimate}_rmse", "RMSE", "root", point, lambda f: error(f) ** 2, "component")
    yield Measure(f"{estimate}_coverage", "Coverage", "share", interval, covers, "component")


def _per_second(variable: str, words: str) -> Measure:
    def score(fits: Fits) -> Floats:
        seconds = fits["seconds"]
        return np.where(seconds > 0, fits[variable] / seconds, np.nan)

    return Measure(f"{variable}_per_second", words, "mean", (variable, "seconds"), score)


def _status_share(name: str, words: str, flag: int) -> Measure:
    def score(fits: Fits) -> Floats:
        return np.where(fits.status > NOT_RUN, fits.status == flag, np.nan)

    return Measure(name, words, "share", (), score)


MEASURES = {
    measure.name: measure
    for measure in (
        *_count_measures("k", "k"),
        *_count_measures("filled", "filled k"),
        _mean_of("label_switch_rate", "Label-switch rate", "fraction"),
        _mean_of("swap_rate", "Swap rate", "fraction"),
        _mean_of("mean_deviance", "Mean deviance"),
        _mean_of("dic", "DIC"),
        _mean_of("waic", "WAIC"),
        _mean_of("kl", "Kullback-Leibler divergence"),
        _mean_of("hellinger", "Hellinger distance", "fraction"),
        *(measure for parameter in PARAMETERS for measure in _parameter_measures(parameter)),
        _mean_of("seconds", "CPU seconds a fit"),
        _mean_of("ess_k", "ESS of k"),
        _mean_of("ess_deviance", "ESS of the deviance"),
        _mean_of("effective_points", "Effective points"),
        _per_second("ess_k", "ESS of k a second"),
        _per_second("ess_deviance", "ESS of the deviance a second"),
        _status_share("unreliable_rate", "Share unreliable", UNRELIABLE),
        _status_share("failure_rate", "Share failed", FAILED),
        _status_share("timeout_rate", "Share timed out", TIMED_OUT),
    )
}


def _lacks(cube: xr.Dataset, measure: Measure) -> str | None:
    """What the cube lacks for this measure, if anything."""
    for variable in measure.needs:
        if variable not in cube:
            return f"the variable {variable!r}"
        for axis in {"k", "component"} & set(map(str, cube[variable].coords)):
            if axis not in cube[variable].dims:
                return f"a {axis} axis"
            if axis == "k" and levels(cube, "k") != list(range(1, cube.sizes["k"] + 1)):
                return "the whole k axis"
    return None


def default_measures(cube: xr.Dataset) -> list[Measure]:
    """All that this cube allows, but for the long vectors over k."""
    return [each for each in MEASURES.values() if each.axis != "k" and not _lacks(cube, each)]


def find_measures(cube: xr.Dataset, names: Sequence[str]) -> list[Measure]:
    """Measures by name. The name of a variable with one number a fit stands for its mean."""
    variables = {
        str(name): _mean_of(str(name), str(name))
        for name, variable in cube.data_vars.items()
        if set(variable.dims) == set(DIMENSIONS) and name not in ("status", "planned")
    }
    known = variables | MEASURES
    for name in names:
        require("measure or variable", name, known)
        if lack := _lacks(cube, known[name]):
            raise ValueError(f"{name} needs {lack}, which this cube lacks")
    return [known[name] for name in names]
