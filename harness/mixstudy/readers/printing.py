"""What the command prints: text for people, or one JSON object."""

import json
import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mixstudy.methods.settings import ChainSettings
from mixstudy.readers import tables
from mixstudy.readers.analysis import Analysis
from mixstudy_analysis.tables.contents import Table
from mixstudy_analysis.tables.formats import as_plain_text

_WIDTH = 100
_COUNTS = ("status", "k_known", "k_max", "total_sweeps", "label_switch_draws")


def _printable(text: str) -> str:
    """A column's name must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _paragraphs(*texts: str) -> str:
    return "\n".join(textwrap.fill(_printable(t), _WIDTH, break_on_hyphens=False) for t in texts)


def _titled(table: Table) -> str:
    return f"{_printable(table.title)}\n{as_plain_text(table)}"


def _censored(analysis: Analysis) -> dict[str, int]:
    return {end: int((analysis.sides == side).sum()) for end, side in (("below", -1), ("above", 1))}


def _introduction(analysis: Analysis) -> str:
    sample, request, fit = analysis.sample, analysis.request, analysis.fit
    counts = [f"n = {len(sample.values)}"]
    counts += [f"{count} censored {end}" for end, count in _censored(analysis).items() if count]
    if sample.dropped:
        counts.append(f"{sample.dropped} empty or missing cell{'s' * (sample.dropped > 1)} dropped")
    notes = list(fit.observations.notes)
    if request.resolution is not None:
        taken = f"rounded to {request.resolution:g}" if request.resolution else "exact"
        notes.append(f"Values are taken as {taken}, as asked.")
    known = request.method.known_k
    k = f"k = {known}" if known else f"k from 1 to {fit.prior.k_max}"
    sampler = request.method.model_dump()["sampler"]
    method = f"Sampler {sampler}, {k}, {fit.prior.variance} variance, seed {request.seed}."
    return _paragraphs(f"{analysis.scale_name}: {', '.join(counts)}", *notes, method)


def _verdict(analysis: Analysis) -> str:
    fit, method = analysis.fit, analysis.request.method
    if fit.problems:
        option = "--sweeps" if isinstance(method, ChainSettings) else "--points"
        remedy = f" Try more {option}." if fit.posterior.problems else ""
        return _paragraphs(f"UNRELIABLE. {' '.join(fit.problems)}{remedy}")
    if not analysis.has_draws:
        return "The posterior of k is exact."
    facts = {
        "rhat": "the chains agree (R-hat {:.3f})",
        "ess_deviance": "the deviance has {:,.0f} effective draws",
        "ess_k": "k has {:,.0f}",
        "effective_points": "there are {:,.0f} effective points",
        "total_sweeps": "{:,.0f} sweeps were made",
    }
    known = [
        words.format(value)
        for name, words in facts.items()
        if np.isfinite(value := fit.values.get(name, math.nan))
    ]
    return _paragraphs(f"The diagnostics pass: {'; '.join(known)}.")


def _about_k(analysis: Analysis) -> Iterator[str]:
    if analysis.request.method.known_k:
        return
    p_k, modal = analysis.k_table["p_k"].to_numpy(), analysis.fit.modal_k
    yield f"The likeliest k is {modal}, with probability {p_k[modal - 1]:.2f}."
    if len(p_k) > 1 and np.abs(p_k - analysis.k_table["prior"]).sum() / 2 < 0.15:
        yield "The sample says little about k: its posterior is close to its prior."
    elif len(p_k) > 1 and p_k[-1] >= 0.02:
        yield (
            f"The largest k allowed, {len(p_k)}, has probability {p_k[-1]:.2f}; --k-max raises it."
        )


def _unseen_components(analysis: Analysis) -> list[str]:
    classified = analysis.classification
    seen = set(classified["component"][analysis.sides == 0])
    return [
        f"Component {j} holds only censored values, so its mean is mostly the prior's."
        for j in sorted(set(classified["component"]) - seen)
    ]


def _components(analysis: Analysis) -> Iterator[str]:
    shown = analysis.shown_k
    for k in shown:
        yield _titled(tables.component_table(analysis, k))
    if others := [str(k) for k in analysis.components if k not in shown]:
        yield f"--json and --out also give k = {', '.join(others)}."
    yield _titled(tables.best_point_table(analysis, shown))
    if not (means := analysis.geometric_means).empty:
        yield _titled(tables.geometric_table(means[means["k"].isin(shown)]))
    yield "\n".join([_titled(tables.class_table(analysis)), *_unseen_components(analysis)])


def _criteria(analysis: Analysis) -> Iterator[str]:
    values, scale = analysis.fit.values, " (on the log scale)" * analysis.request.log
    yield (
        f"DIC {values['dic']:.1f}, WAIC {values['waic']:.1f}, "
        f"mean deviance {values['mean_deviance']:.1f}{scale}"
    )
    if analysis.best_known:
        yield _titled(tables.comparison_table(analysis))
        yield _paragraphs(
            f"Of the known k, {analysis.best_known.modal_k} has the lowest DIC.",
            *_known_k_problems(analysis),
        )


def _known_k_problems(analysis: Analysis) -> list[str]:
    problems = {k: summary.attrs["problems"] for k, summary in analysis.known_k.items()}
    return [f"k = {k} is unreliable. {words}" for k, words in problems.items() if words]


def _sections(analysis: Analysis) -> Iterator[str]:
    yield _introduction(analysis)
    yield _verdict(analysis)
    yield "\n".join([_titled(tables.k_table(analysis)), *_about_k(analysis)])
    if analysis.has_draws:
        yield from _components(analysis)
        yield from _criteria(analysis)


def across_samples(analyses: Sequence[Analysis]) -> pd.DataFrame | None:
    """The geometric means side by side, if there are several samples' to show."""
    if len(analyses) == 1 or analyses[0].geometric_means.empty:
        return None
    return tables.geometric_means(analyses)


def as_text(analyses: Sequence[Analysis]) -> str:
    parts = ["\n\n".join(_sections(analysis)) for analysis in analyses]
    if (means := across_samples(analyses)) is not None:
        parts.append(_titled(tables.geometric_table(means)))
    return f"\n\n{'-' * 80}\n\n".join(parts)


def warnings(analysis: Analysis) -> str:
    """What somebody who only reads the JSON's numbers must not miss."""
    fit = analysis.fit
    verdict = [_verdict(analysis)] if fit.problems else []
    texts = (*fit.observations.notes, *verdict, *_known_k_problems(analysis))
    return _paragraphs(*(f"{analysis.sample.name}: {text}" for text in texts))


def _plain(value: Any) -> Any:
    """Strict JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {name: _plain(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _variables(summary: xr.Dataset) -> dict[str, Any]:
    found = {str(name): array.to_numpy().tolist() for name, array in summary.data_vars.items()}
    return found | {name: int(found[name]) for name in _COUNTS if math.isfinite(found[name])}


def _record(analysis: Analysis) -> dict[str, Any]:
    fit, sample, request = analysis.fit, analysis.sample, analysis.request
    return {
        "column": sample.name,
        "n": len(sample.values),
        "n_dropped": sample.dropped,
        **{f"n_censored_{end}": count for end, count in _censored(analysis).items()},
        "log": request.log,
        "resolution": fit.observations.resolution,
        "censor_below": request.censor_below,
        "censor_above": request.censor_above,
        "seed": request.seed,
        "settings": request.method.model_dump(),
        "prior": fit.prior.model_dump(),
        "notes": fit.observations.notes,
        "problems": fit.problems,
        "modal_k": fit.modal_k,
        **_variables(fit.summary),
        "components": analysis.estimates.to_dict("records"),
        "mode_and_mle": analysis.best_points.to_dict("records"),
        "geometric_means": analysis.geometric_means.to_dict("records"),
        "known_k": [_variables(summary) for summary in analysis.known_k.values()],
    }


def as_json(analyses: Sequence[Analysis]) -> str:
    records = {analysis.sample.name: _record(analysis) for analysis in analyses}
    whole = {"columns": records} if len(records) > 1 else next(iter(records.values()))
    return json.dumps(_plain(whole), allow_nan=False)
