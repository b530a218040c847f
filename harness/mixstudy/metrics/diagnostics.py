"""Whether a fit can be trusted, judged on quantities that relabelling leaves unchanged.

Each quantity has a limit, past which the fit is unreliable. Some also have a goal, for which
chains of no stated length go on.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from mixstudy.methods import convergence
from mixstudy.methods.convergence import (
    BATCHES,
    MAX_P_K_ERROR,
    MAX_RHAT,
    effective_size,
    split_rhat,
    total_error,
    usual_draws,
)
from mixstudy.methods.posterior import PARAMETERS
from mixstudy.metrics.labels import in_order_of_means
from mixstudy.metrics.sampled import Sampled, Values
from mixstudy.model.matrices import diagonals
from mixstudy.model.table import MixtureTable
from mixstudy.numerics.arrays import Floats, Ints

P_K_GOAL, DEVIANCE_GOAL = 0.02, 0.25
# For the error of DIC or WAIC: this, or this share of the criterion's excess over the deviance.
MAX_CRITERION_ERROR, MAX_SHARE_OF_PENALTY = 1.0, 0.05
_CRITERION_GOAL = 0.5  # of its limit
_FEWEST_DRAWS = 8  # a chain
_COMPONENT_DRAWS = 4096
_SETTLED = 100  # effective draws of each chain about its own mean
_APART = (
    "They sit in different modes, and seldom or never cross, so more sweeps are unlikely to help."
)


@dataclass
class Diagnosis:
    problems: list[str] = field(default_factory=list)
    is_short_of_goal: bool = False


def _unlabelled_traces(table: MixtureTable) -> tuple[list[str], Floats]:
    """Scalars go in the order of their means.

    Vectors that share a coordinate would swap places at random, which passes for fast mixing, so
    each of their parameters is sorted on its own.
    """
    places = range(1, len(table.weight) + 1)
    if table.mean.ndim == 2:
        names = [f"{name} of component {j}" for name in PARAMETERS for j in places]
        return names, np.concatenate(in_order_of_means(table)[1:])
    parts = {"weight": table.weight} | {
        f"{name} in coordinate {at + 1}": part[..., at]
        for name, part in (("mean", table.mean), ("variance", diagonals(table.variance)))
        for at in range(part.shape[-1])
    }
    names = [f"{name} of rank {j}" for name in parts for j in places]
    return names, np.concatenate([np.sort(part, axis=0) for part in parts.values()])


def _slowest_component(sampled: Sampled) -> tuple[str, Floats] | None:
    """Of the parameters at the modal k: a name and a trace."""
    k, chains = sampled.modal_k, len(sampled.draws.k)
    index = np.flatnonzero(sampled.counted.k == k)
    index = index[:: math.ceil(len(index) / _COMPONENT_DRAWS)]
    if (length := len(index) // chains) < _FEWEST_DRAWS:
        return None
    names, traces = _unlabelled_traces(sampled.counted.take(index[: chains * length]))
    # An empty component's rare, far values would hide how slowly the rest moves.
    ranked, tail = np.sort(traces), traces.shape[1] // 20
    low, high = ranked[:, [tail]], ranked[:, [-1 - tail]]
    traces = (np.clip(traces, low, high) - low) / np.where(high > low, high - low, 1)
    size = max(traces.shape[1] // BATCHES, 1)
    batches = traces[:, : traces.shape[1] // size * size].reshape(len(traces), -1, size)
    slowest = int((batches.mean(axis=2).var(axis=1) / (traces.var(axis=1) + 1e-12)).argmax())
    return f"The {names[slowest]}, given {sampled.condition(k)},", traces[slowest].reshape(
        chains, length
    )


def _sit_apart(trace: Floats) -> bool:
    """Whether each chain has settled, but not where the others have."""
    within = effective_size(trace - trace.mean(axis=1, keepdims=True))
    return split_rhat(trace) > MAX_RHAT and not within < _SETTLED * len(trace)


def _judged_counts(sampled: Sampled, filled: Ints) -> dict[str, Ints]:
    """The traces that must agree and reach a goal. Under static weights, k moves the slower."""
    counts = {"k": sampled.draws.k} if sampled.has_k else {}
    return counts if sampled.job.prior.weight_prior == "static" else counts | {"filled": filled}


def check_chains(sampled: Sampled, values: Values) -> Diagnosis:
    """Adds the diagnostics to `values`."""
    deviance, k, diagnosis = sampled.deviance, sampled.draws.k, Diagnosis()
    if k.shape[1] < _FEWEST_DRAWS:
        return Diagnosis(["The chains are too short to be checked."])
    filled, concentration = sampled.filled[0].reshape(k.shape), sampled.posterior.concentration
    counts = _judged_counts(sampled, filled)
    traces = [deviance, *(count.astype(float) for count in counts.values())]
    sizes = {"The deviance": (size := effective_size(deviance))}
    if concentration is not None:
        sizes["The concentration"] = effective_size(concentration)
        traces.append(concentration)
    rhat = max(map(split_rhat, traces))
    values |= {"rhat": rhat, "ess_deviance": size, "ess_filled": effective_size(filled)}
    if sampled.has_k:
        values["ess_k"] = effective_size(k)
    if math.isnan(size):
        return Diagnosis(["The chains never move."])
    if slowest := _slowest_component(sampled):
        values["ess_components"] = sizes[slowest[0]] = effective_size(slowest[1])
        traces.append(slowest[1])
    if not rhat <= MAX_RHAT:
        diagnosis.problems.append(f"The chains disagree: R-hat is {rhat:.2f}, over {MAX_RHAT}.")
    diagnosis.problems += [
        f"{name} has only {count:.0f} effective draws, under {convergence.MIN_EFFECTIVE_DRAWS}."
        for name, count in sizes.items()
        if count < convergence.MIN_EFFECTIVE_DRAWS
    ]
    diagnosis.problems += _count_problems(values)
    if diagnosis.problems:
        diagnosis.problems[-1] += (
            f" {_APART if any(map(_sit_apart, traces)) else 'Try more sweeps.'}"
        )
    diagnosis.is_short_of_goal = _can_gain(values, sampled.job.observations.d) and (
        any(total_error(values.get(f"p_{name}_se", 0)) > P_K_GOAL for name in counts)
        or deviance.std() / math.sqrt(size) > DEVIANCE_GOAL
    )
    return diagnosis


def _can_gain(values: Values, d: int) -> bool:
    """Whether longer chains would keep many more effective draws."""
    of_count = "ess_k" if "ess_k" in values else "ess_filled"
    return any(values.get(name, 0) < usual_draws(d) // 4 for name in ("ess_deviance", of_count))


def _count_problems(values: Values) -> list[str]:
    for name, words in (("p_k_se", "k"), ("p_filled_se", "the filled components")):
        if (error := total_error(values.get(name, 0))) > MAX_P_K_ERROR:
            return [
                f"The posterior of {words} is imprecise: its total error is {error:.3f}, over "
                f"{MAX_P_K_ERROR}."
            ]
    return []


def check_cloud(values: Values) -> Diagnosis:
    return Diagnosis([f"{problem} Try more points." for problem in _count_problems(values)])


def check_criteria(values: Values, d: int) -> Diagnosis:
    diagnosis = Diagnosis()
    for name in ("dic", "waic"):
        penalty, error = float(values[name] - values["mean_deviance"]), values[f"{name}_se"]
        limit = max(MAX_CRITERION_ERROR, MAX_SHARE_OF_PENALTY * penalty)
        diagnosis.is_short_of_goal |= _can_gain(values, d) and bool(error > _CRITERION_GOAL * limit)
        if error > limit:
            diagnosis.problems.append(
                f"{name.upper()} is imprecise: its standard error is {error:.2g}, over {limit:.2g}."
            )
    return diagnosis
