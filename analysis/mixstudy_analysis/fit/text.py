"""Findings as text for people."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mixstudy_analysis.fit import tables
from mixstudy_analysis.fit.findings import Findings, across_samples
from mixstudy_analysis.tables.contents import TextTable
from mixstudy_analysis.tables.digits import with_error
from mixstudy_analysis.tables.formats import as_plain_text, one_line

_WIDTH = 100
_FEW_COORDINATES = 3  # whose correlations are printed
_DIAGNOSTICS = {
    "rhat": "the chains agree (R-hat {:.3f})",
    "ess_deviance": "the deviance has {:,.0f} effective draws",
    "ess_k": "k has {:,.0f}",
    "ess_filled": "the number of filled components has {:,.0f}",
    "effective_points": "there are {:,.0f} effective points",
    "total_sweeps": "{:,.0f} sweeps were made",
}


def _paragraphs(*texts: str) -> str:
    return "\n".join(textwrap.fill(one_line(t), _WIDTH, break_on_hyphens=False) for t in texts)


def _titled(table: TextTable, *below: str) -> str:
    return "\n".join([one_line(table.title), as_plain_text(table), *map(_paragraphs, below)])


def _introduction(findings: Findings) -> str:
    counts = [f"n = {len(findings.sample)}"]
    counts += [f"{count} censored {end}" for end, count in findings.censored.items() if count]
    if dropped := findings.dropped:
        plural = "s" * (dropped > 1)
        what = f"empty or missing cell{plural}"
        if findings.coordinates:
            what = f"row{plural} with a missing coordinate"
        counts.append(f"{dropped} {what} dropped")
    return _paragraphs(f"{findings.scale_name}: {', '.join(counts)}", *findings.notes)


def _counted(findings: Findings) -> str:
    return "k" if findings.has_k else "the number of filled components"


def _verdict(findings: Findings) -> str:
    if findings.problems:
        return _paragraphs(f"UNRELIABLE. {' '.join(findings.problems)}")
    if not findings.components:
        return f"The posterior of {_counted(findings)} is exact."
    if findings.is_point:
        return "EM converged. Its result is a point estimate, which has no intervals."
    known = [
        words.format(value)
        for name, words in _DIAGNOSTICS.items()
        if math.isfinite(value := float(findings.summary[name]))
    ]
    return _paragraphs(f"The diagnostics pass: {'; '.join(known)}.")


def _groups(findings: Findings) -> str:
    if len(findings.group_table) > 1:
        return _titled(tables.group_table(findings), *findings.group_remarks)
    reason = "as asked" if findings.groups_asked == 1 else "since the density has no clear trough"
    return _paragraphs(f"There is one group, {reason}.", *findings.group_remarks)


def _about_k(findings: Findings) -> Iterator[str]:
    if not findings.known_k:
        p_k, modal = findings.answer.to_numpy(), findings.modal_k
        count = _counted(findings).removeprefix("the ")
        yield f"The likeliest {count} is {modal}, with probability {p_k[modal - 1]:.2f}."
        if findings.has_k and len(p_k) > 1 and np.abs(p_k - findings.prior_k).sum() / 2 < 0.15:
            yield "The sample says little about k: its posterior is close to its prior."
    if math.isfinite(c := float(findings.summary["mean_concentration"])):
        yield f"The posterior mean of the concentration c is {c:.2g}."
    yield from findings.remarks


def _unseen_components(findings: Findings) -> list[str]:
    classified = findings.classification
    seen = set(classified["component"][classified["censored"] == "no"])
    return [
        f"Component {j} holds only censored values, so its mean is mostly the prior's."
        for j in sorted(set(classified["component"]) - seen)
    ]


def _estimates(findings: Findings, table: TextTable) -> str:
    if not (findings.is_correlated and len(findings.coordinates) > _FEW_COORDINATES):
        return _titled(table)
    rows = [row for row in table.rows if row[0] != "correlation"]
    return _titled(replace(table, rows=rows), "--json and --out also give the correlations.")


def _components(findings: Findings) -> Iterator[str]:
    shown = findings.shown_k
    for k in shown:
        yield _estimates(findings, tables.component_table(findings, k))
    if others := [k for k in findings.components if k not in shown]:
        yield f"--json and --out also give {findings.condition(*others)}."
    if findings.coordinates:
        yield from _levels_and_classes(findings)
    else:
        yield _titled(tables.best_point_table(findings, shown))
        yield from _levels_and_classes(findings, *_unseen_components(findings))


def _levels_and_classes(findings: Findings, *remarks: str) -> Iterator[str]:
    if not (means := findings.geometric_means).empty:
        shown = means[means["k"].isin(findings.shown_k)]
        yield _titled(tables.geometric_table(shown, findings.has_k))
    yield _titled(tables.class_table(findings), *remarks)


def _point_estimate(findings: Findings) -> Iterator[str]:
    choice = f"{str(findings.criterion).upper()} chooses k = {findings.modal_k}."
    said = [] if findings.known_k else [choice]
    yield _titled(tables.criteria_table(findings), *said, *findings.remarks)
    yield _estimates(findings, tables.estimate_table(findings))
    yield from _levels_and_classes(findings)


def _criteria(findings: Findings) -> Iterator[str]:
    own, scale = findings.comparison.iloc[0], ", on the log scale" * findings.log
    dic, waic = (with_error(own[name], own[f"{name}_se"]) for name in ("dic", "waic"))
    yield f"DIC {dic}, WAIC {waic}, mean deviance {own['mean_deviance']:.1f}{scale}"
    if findings.compared:
        best = min(findings.compared, key=lambda k: float(findings.compared[k]["dic"]))
        lowest = f"Of the known k, {best} has the lowest DIC."
        yield _titled(tables.comparison_table(findings), lowest, *_known_k_problems(findings))


def _known_k_problems(findings: Findings) -> list[str]:
    problems = {k: summary.attrs["problems"] for k, summary in findings.compared.items()}
    return [f"k = {k} is unreliable. {words}" for k, words in problems.items() if words]


def _sections(findings: Findings) -> Iterator[str]:
    yield _introduction(findings)
    yield _verdict(findings)
    if findings.groups is not None:
        yield _groups(findings)
    elif findings.group_remarks:
        yield _paragraphs(*findings.group_remarks)
    if findings.is_point:
        yield from _point_estimate(findings) if findings.components else ()
        return
    yield _titled(tables.k_table(findings), *_about_k(findings))
    if findings.components:
        yield from _components(findings)
        yield from _criteria(findings)


def as_text(several: Sequence[Findings]) -> str:
    parts = ["\n\n".join(_sections(findings)) for findings in several]
    if (means := across_samples(several)) is not None:
        parts.append(_titled(tables.geometric_table(means, several[0].has_k)))
    return f"\n\n{'-' * 80}\n\n".join(parts)


def warnings(findings: Findings, notes: Sequence[str]) -> str:
    """What somebody who only reads the numbers must not miss."""
    verdict = [_verdict(findings)] if findings.problems else []
    texts = (
        *notes,
        *verdict,
        *findings.group_remarks,
        *findings.remarks,
        *_known_k_problems(findings),
    )
    return _paragraphs(*(f"{findings.name}: {text}" for text in texts))
