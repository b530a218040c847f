"""The fits of one sample, and the plain findings that the analysis is handed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mixstudy.cli.fit.request import FitRequest
from mixstudy.errors import InputError
from mixstudy.fitting.groups import CLEAR, find_groups
from mixstudy.fitting.result import Fit
from mixstudy.methods.settings import EmSettings, RjmcmcSettings
from mixstudy.model.observations import Observations
from mixstudy.numerics.arrays import Floats
from mixstudy.readers.samples import FileSample
from mixstudy_analysis.fit.findings import SIDES, Findings

_LIKELY = 0.05  # the least posterior probability of a k whose components are reported
_FAR_WORSE = 10  # in WAIC or BIC
_GLANCE = RjmcmcSettings(chains=2, burn=1000, sweeps=2000)
_WEIGHTS = {
    "static": "Dirichlet(c) given k",
    "dynamic": "Dirichlet(c / k) given k",
    "sparse": "Dirichlet(c) over k_max components",
    "dirichlet-process": "those of a Dirichlet process of concentration c",
}


@dataclass
class Outcome:
    sample: FileSample
    request: FitRequest
    fit: Fit
    findings: Findings
    best_known: Fit | None = None  # of those compared, the one with the lowest DIC

    def curves(self, x: Floats) -> pd.DataFrame:
        name = "Fitted density" if self.findings.is_point else "Predictive density"
        curves = {"x": x, name: self.fit.predictive(x)}
        if not (self.request.method.known_k or self.findings.is_point):
            k = self.fit.modal_k
            curves[f"Given {self.findings.condition(k)}"] = self.fit.predictive(x, k)
        if best := self.best_known:
            curves[f"Known k = {best.modal_k} (lowest DIC)"] = best.predictive(x)
        lower, upper = self.fit.predictive_band(x)
        chances = self.fit.classify(x=x, plug_in=self.request.plug_in).to_numpy()
        each = {f"p_{j}": column for j, column in enumerate(chances.T, 1)}
        return pd.DataFrame(curves | {"lower": lower, "upper": upper} | each)


def _table(sample: FileSample, observations: Observations, floor: float | None) -> pd.DataFrame:
    if sample.coordinates:
        values = pd.DataFrame(sample.values, columns=sample.coordinates).add_prefix("value_")
        return pd.DataFrame({"row": sample.rows}).join(values).assign(x=observations.values[:, 0])
    # The cell of a small value can reach 0 too, and so have no end under a logarithm.
    under = sample.values <= (-np.inf if floor is None else floor)
    below = (sample.sides < 0) | ((sample.sides == 0) & under)
    sides = np.where(below, 0, 1 + np.isposinf(observations.upper))
    return pd.DataFrame(
        {
            "row": sample.rows,
            **({"column": sample.columns} if sample.columns else {}),
            "value": sample.values,
            "censored": pd.Categorical.from_codes(sides, pd.Index(SIDES)),
            "x": observations.values,
            "lower": observations.lower,
            "upper": observations.upper,
        }
    )


def _about_weights(request: FitRequest) -> list[str]:
    """Nothing, if they have the default prior."""
    kind, c = request.prior.weight_prior, request.prior.weight_concentration
    if kind == "static" and c == 1:
        return []
    if request.method.gives == "a point":
        return ["Maximum likelihood takes no prior on the weights."]
    given = f"= {c:g}" if isinstance(c, float) else f"~ Gamma({c.shape:g}, rate {c.rate:g})"
    consequence = "" if request.prior.has_k else " There is no k, only filled components."
    return [f"The weights are {_WEIGHTS[kind]}, with c {given}.{consequence}"]


def _notes(request: FitRequest, fit: Fit) -> list[str]:
    notes, known = list(fit.observations.notes), request.method.known_k
    if request.resolution is not None:
        steps = (f"rounded to {x:g}" if x else "exact" for x in np.ravel(request.resolution))
        taken = ", then ".join(steps)
        notes.append(f"Values are taken as {taken}, as asked.")
    k = f"k = {known}" if known else f"k from 1 to {request.method.largest_k(request.prior)}"
    k = k if fit.has_k else f"up to {fit.prior.k_max} filled components"
    sampler = dict(request.method)["sampler"]
    spread = f"{fit.prior.covariance} covariance" if fit.observations.d > 1 else "variance"
    notes.append(f"Sampler {sampler}, {k}, {fit.prior.variance} {spread}, seed {request.seed}.")
    return notes + _about_weights(request)


def _add_groups(findings: Findings, fit: Fit, count: int | None) -> None:
    try:
        findings.groups = groups = find_groups(fit, count)
    except InputError as fault:
        findings.group_remarks.append(f"--groups {count} is set aside: {fault}.")
        findings.groups = groups = find_groups(fit)
    findings.group_remarks += [
        f"The trough above group {group} is not clear: {presence:.0%} of the draws have it."
        for group, presence in enumerate(groups["presence"].to_numpy(), 1)
        if presence < CLEAR
    ]


def _add_components(findings: Findings, fit: Fit) -> None:
    likely = {fit.modal_k, *findings.answer.index[findings.answer >= _LIKELY]}
    for k in sorted(map(int, likely.intersection(np.unique(fit.sampled.counted.k).tolist()))):
        findings.components[k] = fit.components(k)
        if not findings.is_point:
            findings.points |= {(k, "mode"): fit.mode(k), (k, "mle"): fit.mle(k)}
    findings.probabilities = fit.classify(plug_in=findings.plug_in).to_numpy()


def _against_larger_k(name: str, request: FitRequest, fit: Fit) -> list[str]:
    """A short run with k unknown shows whether the given k is far too small."""
    if fit.modal_k >= request.prior.k_max:
        return []
    is_bayesian = request.method.gives != "a point"
    criterion, glance = ("waic", _GLANCE) if is_bayesian else ("bic", EmSettings())
    free = request.fit(name, fit.observations, glance)
    if criterion not in fit.values.keys() & free.values.keys():
        return []
    gain = np.nanmin(fit.values[criterion]) - np.nanmin(free.values[criterion])
    if free.modal_k <= fit.modal_k or not gain > _FAR_WORSE:
        return []
    advice = (
        " Shares and cut-offs may be off; to fix the number of groups, give --groups in place of "
        "--k."
    )
    return [
        f"k = {fit.modal_k} fits far worse than a larger k: a short run with k unknown prefers "
        f"{free.modal_k}, and its {criterion.upper()} is lower by {gain:,.0f}."
        + advice
        * (fit.observations.d == 1)
    ]


def run(sample: FileSample, observations: Observations, request: FitRequest) -> Outcome:
    fit = request.fit(sample.name, observations, request.method)
    findings = Findings(
        name=sample.name,
        label=request.labels[0] if request.labels else sample.name,
        log=request.log,
        sample=_table(sample, observations, request.censor_below),
        dropped=sample.dropped,
        notes=_notes(request, fit),
        known_k=request.method.known_k,
        modal_k=fit.modal_k,
        common_variance=fit.prior.variance == "common",
        prior_k=np.exp(fit.prior.log_k_probabilities()),
        summary=fit.summary,
        problems=fit.problems,
        remarks=[note for note in fit.notes if note not in observations.notes],
        plug_in=request.plug_in,
        groups_asked=request.groups,
        criterion=getattr(request.method, "criterion", None),
        has_k=fit.has_k,
    )
    if sample.coordinates:
        findings.coordinates, findings.vectors = sample.coordinates, observations.values
        findings.labels = request.labels or sample.coordinates
        findings.is_correlated = fit.prior.covariance == "full"
    outcome = Outcome(sample, request, fit, findings)
    if fit.posterior.draws is not None:
        _add_components(findings, fit)
        if not sample.coordinates:
            _add_groups(findings, fit, request.groups)
    if request.method.known_k:
        findings.group_remarks += _against_larger_k(sample.name, request, fit)
    for method in request.compared:
        known = request.fit(sample.name, observations, method)
        findings.compared[known.modal_k] = known.summary
        if not outcome.best_known or known.values["dic"] < outcome.best_known.values["dic"]:
            outcome.best_known = known
    return outcome
