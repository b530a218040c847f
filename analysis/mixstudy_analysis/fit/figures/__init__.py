"""The figures of one fit. Values are drawn in their original units, on a log axis if so fitted."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from mixstudy_analysis.fit.figures import components, pairs, sample, sampling
from mixstudy_analysis.fit.findings import Findings
from mixstudy_analysis.theme import Chart


def all_figures(
    findings: Findings, curves: pd.DataFrame, chains: xr.Dataset
) -> Iterator[tuple[str, Chart]]:
    """Each with its file's name. Call it inside the theme.

    `curves` has x, then named densities, then the first's band, lower and upper, and each
    component's probability, p_1 and so on. `chains` has deviance and k over chain and draw.
    For vectors, `curves` holds the surfaces that `pairs.predictive` takes.
    Both are empty if the method gives no draws.
    """
    is_joint = bool(findings.coordinates)
    if not is_joint:
        yield "histogram", sample.histogram(findings)
    if not findings.is_point:
        yield "k_posterior", sampling.k_posterior(findings)
    if not findings.components:
        return
    if is_joint:
        yield "predictive", pairs.predictive(findings, curves)
        yield "classification", pairs.classification(findings)
    else:
        yield "predictive", sample.predictive(findings, curves.filter(regex="^(?!p_)"))
        yield "classification", components.classification(findings, curves)
    if not findings.is_point:
        for k in findings.shown_k:
            yield f"marginals_k{k}", (pairs if is_joint else components).marginals(findings, k)
        yield "traces", sampling.traces(findings, chains)
    elif not findings.known_k:
        yield "bic_by_k", sampling.bic_by_k(findings)
    if findings.compared:
        yield "dic_by_k", sampling.dic_by_k(findings)
