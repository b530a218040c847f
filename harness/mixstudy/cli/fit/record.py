"""The object that `--json` prints."""

import json
import math
from collections.abc import Sequence
from typing import Any

import xarray as xr

from mixstudy.cli.fit.outcome import Outcome

_COUNTS = ("status", "k_known", "k_max", "total_sweeps", "label_switch_draws")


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


def _record(outcome: Outcome) -> dict[str, Any]:
    fit, sample, request = outcome.fit, outcome.sample, outcome.request
    findings = outcome.findings
    return {
        "column": sample.name,
        **({"coordinates": sample.coordinates} if sample.coordinates else {}),
        "n": len(sample.values),
        "n_dropped": sample.dropped,
        **{f"n_censored_{end}": count for end, count in findings.censored.items()},
        "log": request.log,
        "resolution": fit.observations.resolution,
        "censor_below": request.censor_below,
        "censor_above": request.censor_above,
        "plug_in": request.plug_in,
        "seed": request.seed,
        "settings": request.method.model_dump(),
        "prior": fit.prior.model_dump(),
        "notes": [*fit.notes, *findings.group_remarks],
        "problems": fit.problems,
        "has_k": fit.has_k,
        "modal_k": fit.modal_k,
        **_variables(fit.summary),
        "groups": findings.group_table.to_dict("records"),
        "components": findings.estimates.to_dict("records"),
        "mode_and_mle": findings.best_points.to_dict("records"),
        "geometric_means": findings.geometric_means.to_dict("records"),
        "known_k": [_variables(summary) for summary in findings.compared.values()],
    }


def as_json(outcomes: Sequence[Outcome]) -> str:
    records = {outcome.sample.name: _record(outcome) for outcome in outcomes}
    whole = {"columns": records} if len(records) > 1 else next(iter(records.values()))
    return json.dumps(_plain(whole), allow_nan=False)
