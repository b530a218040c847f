"""Every performance measure, declared once as an average over replicates of one score a fit."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from mixstudy_analysis.arms import Arms
from mixstudy_analysis.blocks import Fits, indices
from mixstudy_analysis.errors import AnalysisError, NoEstimateError, listed, require
from mixstudy_analysis.layout import FAILED, NOT_RUN, TIMED_OUT, UNRELIABLE
from mixstudy_analysis.posteriors import CountPosterior, Floats

PARAMETERS = ("weight", "mean", "variance")
_SELECTORS = re.compile("(dic|waic)_(accuracy|k_bias)")  # the measures of selection.py

# mean: of any score. fraction: of a score within [0, 1]. share: of a score that is 0 or 1.
# root: the square root of the mean of a squared error.
Kind = Literal["mean", "fraction", "share", "root"]
Axis = Literal["k", "component"]


@dataclass(frozen=True)
class Measure:
    name: str
    words: str
    kind: Kind
    needs: tuple[str, ...]
    # Takes one block for each of the methods that it compares; NaN leaves a fit out.
    score: Callable[..., Floats]
    axis: Axis | None = None  # it has a value for each k, or each component
    over: Axis | None = None  # the axis of the first variable that it needs
    uses: tuple[str, ...] = ()  # variables that it can do without
    # A probability or a count: one replicate can move its score by about 1, and 0.001 is nothing.
    unit_scale: bool = False
    target: float | None = None  # what a flawless method would give, if a figure should mark it


def is_zero(error: Floats) -> Floats:
    return np.where(np.isnan(error), np.nan, error == 0)


def _mean_of(variable: str, words: str, kind: Kind = "mean", **more: Any) -> Measure:
    return Measure(variable, words, kind, (variable,), lambda fits: fits[variable], **more)


def _count_measures(prefix: str, count: str) -> Iterator[Measure]:
    variable, truth = f"p_{prefix}", f"{prefix}_true"

    def of(
        name: str, words: str, kind: Kind, score: Callable[[CountPosterior], Floats], **more: Any
    ) -> Measure:
        return Measure(
            f"{prefix}_{name}",
            words,
            kind,
            (variable,),
            lambda fits: score(fits.posterior(variable, truth)),
            over="k",
            uses=(truth, "point_estimate", "k_max"),
            unit_scale=True,
            **more,
        )

    yield of("accuracy", f"Accuracy for {count}", "share", lambda p: is_zero(p.error))
    yield of(
        "probability",
        f"Posterior probability of the true {count}",
        "fraction",
        CountPosterior.probability_of_truth,
    )
    yield of("bias", f"Bias of the modal {count}", "mean", lambda p: p.error, target=0)
    yield of("rmse", f"RMSE of the modal {count}", "root", lambda p: p.error**2)
    yield of("mean", f"Posterior mean of {count}", "mean", CountPosterior.mean)
    yield of(
        "rps",
        f"Ranked probability score for {count}",
        "mean",
        CountPosterior.ranked_probability_score,
    )
    covered = f"Coverage of the 95% set for {count}"
    yield of("coverage", covered, "share", CountPosterior.set_covers, target=0.95)
    yield of("set_size", f"Size of the 95% set for {count}", "mean", CountPosterior.set_size)
    whole = of(
        "", f"Mean posterior probability of {count}", "fraction", lambda p: p.probabilities()
    )
    yield replace(
        whole,
        name=f"{prefix}_mass_at_max",
        words=f"Mass of {count} at the prior's limit",
        score=lambda fits: fits.posterior(variable, truth).probability_of(fits["k_max"]),
    )
    yield replace(whole, name=variable, axis="k")


def _over_components(scores: Floats) -> Floats:
    """Components of one fit are not independent, so each fit gives one score."""
    present = ~np.isnan(scores)
    return np.asarray(scores.sum(-1, where=present) / present.sum(-1))


def _parameter_measures(parameter: str) -> Iterator[Measure]:
    estimate, truth = f"component_{parameter}", f"true_{parameter}"
    interval = (f"{estimate}_lower", f"{estimate}_upper", truth)

    def error(fits: Fits) -> Floats:
        return fits[estimate] - fits[truth]

    def covers(fits: Fits) -> Floats:
        lower, upper, true = (fits[name] for name in interval)
        return is_zero(np.maximum(np.maximum(lower - true, true - upper), 0))

    def of_each(name: str, words: str, kind: Kind, *how: Any, **more: Any) -> Measure:
        words = f"{words} of each component's {parameter}"
        measure = Measure(f"{estimate}_{name}", words, kind, *how, **more)
        return replace(measure, axis="component", over="component")

    def pooled(each: Measure, name: str, words: str, kind: Kind) -> Measure:
        return replace(
            each,
            name=f"{parameter}s_{name}",
            words=f"{words} of the {parameter}s",
            kind=kind,
            score=lambda fits: _over_components(each.score(fits)),
            axis=None,
        )

    rmse = of_each("rmse", "RMSE", "root", (estimate, truth), lambda fits: error(fits) ** 2)
    coverage = of_each(
        "coverage", "Coverage", "share", interval, covers, unit_scale=True, target=0.95
    )
    yield pooled(rmse, "rmse", "RMSE", "root")
    yield pooled(coverage, "coverage", "Coverage", "fraction")
    yield of_each("bias", "Bias", "mean", (estimate, truth), error, target=0)
    yield rmse
    yield coverage


def _per_second(variable: str, words: str) -> Measure:
    def score(fits: Fits) -> Floats:
        seconds = fits["seconds"]
        return np.where(seconds > 0, fits[variable] / seconds, np.nan)

    return Measure(f"{variable}_per_second", words, "mean", (variable, "seconds"), score)


def _status_share(name: str, words: str, flag: int) -> Measure:
    def score(fits: Fits) -> Floats:
        return np.where(fits.status > NOT_RUN, fits.status == flag, np.nan)

    return Measure(name, words, "share", (), score, unit_scale=True)


LABEL_RATES = {
    "label_switch_rate": "Label-switch rate",
    "label_lost_rate": "Lost-component rate",
    "label_cross_rate": "Crossing rate",
}
MEASURES = {
    measure.name: measure
    for measure in (
        *_count_measures("k", "k"),
        *_count_measures("filled", "filled k"),
        *(_mean_of(*named, "fraction", unit_scale=True) for named in LABEL_RATES.items()),
        _mean_of("swap_rate", "Swap rate", "fraction", unit_scale=True),
        _mean_of("ari", "Adjusted Rand index", unit_scale=True),
        _mean_of("vi", "Variation of information", unit_scale=True),
        _mean_of("misclassification", "Share misclassified", "fraction", unit_scale=True),
        _mean_of("mean_concentration", "Posterior mean of the concentration"),
        _mean_of("mean_deviance", "Mean deviance"),
        _mean_of("dic", "DIC"),
        _mean_of("waic", "WAIC"),
        _mean_of("kl", "Kullback-Leibler divergence"),
        _mean_of("hellinger", "Hellinger distance", "fraction"),
        *(measure for parameter in PARAMETERS for measure in _parameter_measures(parameter)),
        _mean_of("seconds", "CPU seconds a fit"),
        _mean_of("ess_k", "ESS of k"),
        _mean_of("ess_filled", "ESS of filled k"),
        _mean_of("ess_deviance", "ESS of the deviance"),
        _mean_of("effective_points", "Effective points"),
        _per_second("ess_k", "ESS of k a second"),
        _per_second("ess_filled", "ESS of filled k a second"),
        _per_second("ess_deviance", "ESS of the deviance a second"),
        _status_share("unreliable_rate", "Share unreliable", UNRELIABLE),
        _status_share("failure_rate", "Share failed", FAILED),
        _status_share("timeout_rate", "Share timed out", TIMED_OUT),
    )
}


def _metric_measures(variable: str, kind: str, shown: str) -> Iterator[Measure]:
    mean = _mean_of(variable, shown)
    if kind == "error":
        yield replace(mean, name=f"{variable}_bias", words=f"Bias of {shown}", target=0)
        yield Measure(
            f"{variable}_rmse", f"RMSE of {shown}", "root", mean.needs, lambda f: f[variable] ** 2
        )
    else:
        yield replace(mean, kind="share", unit_scale=True) if kind == "share" else mean


def own_measures(arms: Arms, labels: Mapping[str, str] | None = None) -> dict[str, Measure]:
    """Those of the study's metrics and its plug-ins' extras: the variables that have a `kind`."""
    kinds: dict[str, str] = {}
    for arm in arms.whole:
        for name in arm.variables.keys() - kinds.keys():
            kinds[name] = arm.variables[name].attrs.get("kind", "")
    own = {}
    for variable, kind in sorted(kinds.items()):
        if kind and arms.axis_of[variable] is None:
            for measure in _metric_measures(variable, kind, (labels or {}).get(variable, variable)):
                name = measure.name
                while name in MEASURES or name in own or _SELECTORS.fullmatch(name):
                    name = f"metric_{name}"
                own[name] = replace(measure, name=name)
    return own


def _lacks(arms: Arms, measure: Measure) -> str | None:
    """What the cube lacks for this measure, if anything."""
    whole = f" with its whole {measure.over} axis" if measure.over else ""
    for variable in measure.needs:
        if variable not in arms.axis_of or arms.axis_of[variable] != measure.over:
            return f"the variable {variable!r}{whole}"
    if measure.over and not arms.widths[measure.over]:
        return f"a {measure.over} axis"
    return None


def available(arms: Arms) -> dict[str, Measure]:
    """The built-in measures that this cube allows, and then its own."""
    allowed = {name: each for name, each in MEASURES.items() if not _lacks(arms, each)}
    return allowed | own_measures(arms)


def find_measures(
    arms: Arms, names: Sequence[str], labels: Mapping[str, str] | None = None
) -> list[Measure]:
    """Measures by name. The name of a variable with one number a fit stands for its mean."""
    variables = {
        name: _mean_of(name, name)
        for name, axis in arms.axis_of.items()
        if axis is None and name not in ("status", "planned")
    }
    known = variables | MEASURES | own_measures(arms, labels)
    found = []
    for name in names:
        base, _, index = name.removesuffix("]").partition("[")
        index = ",".join(str(int(x)) if x.strip().isdecimal() else x for x in index.split(","))
        indexed = re.fullmatch("[0-9]+(,[0-9]+)?", index) and base in known and known[base].axis
        require("measure or variable", base if indexed else name, known)
        measure = known[base if indexed else name]
        if lack := _lacks(arms, measure):
            raise NoEstimateError(f"{name} needs {lack}, which this cube lacks")
        found.append(_at_index(arms, measure, index) if indexed else measure)
    return found


def _at_index(arms: Arms, measure: Measure, index: str) -> Measure:
    variable, axis = measure.needs[0], str(measure.axis)
    known = indices([arms], variable, axis)
    if all(
        "dimension" in arm.variables[variable].dims for arm in arms if variable in arm.variables
    ):
        known, axis = [each for each in known if "," in each], "component and coordinate"
    if index not in known:
        raise AnalysisError(f"unknown {axis} {index}; choose from {listed(known, 100)}")
    j, _, coordinate = index.partition(",")
    if measure.axis == "k":
        words = f"{measure.words} = {index}"
    else:
        words = measure.words.replace("each component", f"component {j}")
        words += f", in coordinate {coordinate}" * bool(coordinate)
    return replace(
        measure,
        name=f"{measure.name}[{index}]",
        words=words,
        score=lambda fits: measure.score(fits)[:, fits.columns[variable].index(index)],
        axis=None,
    )
