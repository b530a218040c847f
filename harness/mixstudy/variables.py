"""Every variable of the cube, declared once."""

from enum import IntEnum
from typing import Literal, NamedTuple


class Status(IntEnum):
    NOT_RUN = 0
    OK = 1
    UNRELIABLE = 2
    FAILED = 3
    TIMED_OUT = 4


class Variable(NamedTuple):
    definition: str
    axis: Literal["k", "component"] | None = None
    needs_truth: bool = False
    # Probabilities over k: in a finished fit, those past the fit's own k_max are 0, not NaN.
    zero_padded: bool = False
    # Raised whenever the same draws would give another value, so that no cube mixes the two.
    version: int = 1


def _parameter_variables(parameter: str) -> dict[str, Variable]:
    given = (
        f"of each true component's {parameter} given k = k_true, with draws matched to the true "
        "components; NaN for a component absent from the sample"
    )
    definitions = {
        f"true_{parameter}": f"The {parameter} of each component that generated the data",
        f"component_{parameter}": f"Posterior median {given}",
        f"component_{parameter}_lower": f"Posterior 2.5% quantile {given}",
        f"component_{parameter}_upper": f"Posterior 97.5% quantile {given}",
    }
    return {
        name: Variable(definition, "component", needs_truth=True)
        for name, definition in definitions.items()
    }


VARIABLES: dict[str, Variable] = {
    "status": Variable(
        "0 not run, 1 ok, 2 unreliable (failed its diagnostics; values kept), 3 failed, 4 timed out"
    ),
    "k_true": Variable("Number of components that generated the data", needs_truth=True),
    "filled_true": Variable(
        "Number of true components with an observation in this sample", needs_truth=True
    ),
    "k_known": Variable("The k that the fit was given; NaN where k is unknown"),
    "k_max": Variable("The largest k that the fit's prior allows; NaN where k is known"),
    "p_k": Variable(
        "Posterior of the number of components; NaN where k is known", "k", zero_padded=True
    ),
    "p_k_se": Variable("Monte Carlo standard error of p_k", "k", zero_padded=True),
    "p_filled": Variable(
        "Posterior of the number of components that hold an observation", "k", zero_padded=True
    ),
    "log_marginal_likelihood": Variable("log p(y | k), in the data's own units", "k"),
    "log_marginal_likelihood_se": Variable(
        "Monte Carlo standard error of log_marginal_likelihood", "k"
    ),
    "mean_deviance": Variable(
        "Posterior mean of D = -2 sum_i log f(y_i | theta), in the data's own units"
    ),
    "dic": Variable("DIC3: 2 mean(D) + 2 sum_i log mean(f(y_i | theta))"),
    "waic": Variable("-2 sum_i log mean(f(y_i | theta)) + 2 sum_i var(log f(y_i | theta))"),
    "label_switch_rate": Variable(
        "Share of draws with k = k_true whose components, matched to the true ones by "
        "classification probability, have their means out of the true order; with no truth, "
        "draws at the modal k are matched to the best draw"
    ),
    "label_switch_draws": Variable("Number of draws behind label_switch_rate"),
    "swap_rate": Variable(
        "Share of successive, unthinned sweeps between which the order of the means changes; "
        "gibbs only"
    ),
    "kl": Variable(
        "Kullback-Leibler divergence from the true to the posterior predictive density",
        needs_truth=True,
    ),
    "hellinger": Variable(
        "Hellinger distance, sqrt(1 - integral of sqrt(f g)), between the true and the posterior "
        "predictive density",
        needs_truth=True,
    ),
    **_parameter_variables("weight"),
    **_parameter_variables("mean"),
    **_parameter_variables("variance"),
    "ess_k": Variable("Effective sample size of k over all chains; NaN if k never moves"),
    "ess_deviance": Variable("Effective sample size of the deviance over all chains"),
    "rhat": Variable("Split R-hat: the larger of that of the deviance and that of k"),
    "effective_points": Variable("Effective number of Fu-Wang points"),
    **{
        f"accept_{move}": Variable(f"Share of proposed {move} moves that were accepted")
        for move in ("split", "merge", "birth", "death")
    },
    "total_sweeps": Variable("Sweeps made by all chains together, burn-in included"),
    "seconds": Variable("CPU time of the fit: the one variable that may differ between two runs"),
}
