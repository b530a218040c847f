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
    by_coordinate: bool = False  # for vectors, it has the further axis `dimension`

    @property
    def axes(self) -> tuple[str, ...]:
        return ((self.axis,) if self.axis else ()) + ("dimension",) * self.by_coordinate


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
        name: Variable(
            definition,
            "component",
            needs_truth=True,
            version=1 if "true_" in name else 2,
            by_coordinate=parameter != "weight",
        )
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
        "Posterior of the number of components; NaN where k is known, or the prior has none",
        "k",
        zero_padded=True,
    ),
    "p_k_se": Variable("Monte Carlo standard error of p_k", "k", zero_padded=True),
    "p_filled": Variable(
        "Posterior of the number of components that hold an observation", "k", zero_padded=True
    ),
    "p_filled_se": Variable("Monte Carlo standard error of p_filled", "k", zero_padded=True),
    "mean_concentration": Variable("Posterior mean of the weights' concentration, if it is random"),
    "log_marginal_likelihood": Variable("log p(y | k), in the data's own units", "k"),
    "log_marginal_likelihood_se": Variable(
        "Monte Carlo standard error of log_marginal_likelihood", "k"
    ),
    "mean_deviance": Variable(
        "Posterior mean of D = -2 sum_i log f(y_i | theta), in the data's own units"
    ),
    "dic": Variable("DIC3: 2 mean(D) + 2 sum_i log mean(f(y_i | theta))", version=2),
    "dic_se": Variable("Monte Carlo standard error of dic"),
    "waic": Variable(
        "-2 sum_i log mean(f(y_i | theta)) + 2 sum_i var(log f(y_i | theta))", version=2
    ),
    "waic_se": Variable("Monte Carlo standard error of waic"),
    "bic": Variable(
        "-2 log L + (free parameters) log n at em's optimum; NaN for a k that has none", "k"
    ),
    "icl": Variable("bic - 2 sum_i log(observation i's largest probability of a component)", "k"),
    "point_estimate": Variable(
        "1 if the method gave one mixture, which has no DIC, WAIC, intervals or label measures; "
        "0 if it gave draws"
    ),
    "label_switch_rate": Variable(
        "Share of draws with k = k_true whose components, matched to the true ones by "
        "classification probability, have their means out of the true order; with no truth, "
        "draws at the modal k are matched to the best draw",
        version=2,
    ),
    "label_lost_rate": Variable(
        "Share of the draws behind label_switch_rate in which a true component's match holds "
        "under 5% of its observations' probability"
    ),
    "label_cross_rate": Variable(
        "Share of the draws behind label_switch_rate in which the matches that are not lost are "
        "out of order"
    ),
    "label_switch_draws": Variable("Number of draws behind label_switch_rate", version=2),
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
    "ari": Variable(
        "Adjusted Rand index of the fit's partition and the true one", needs_truth=True
    ),
    "vi": Variable(
        "Variation of information between the fit's partition and the true one, in nats",
        needs_truth=True,
    ),
    "misclassification": Variable(
        "Share of observations in the wrong class, under the best matching of the fit's classes "
        "to the true ones",
        needs_truth=True,
    ),
    **_parameter_variables("weight"),
    **_parameter_variables("mean"),
    **_parameter_variables("variance"),
    "ess_k": Variable("Effective sample size of k over all chains; NaN if k never moves"),
    "ess_filled": Variable(
        "Effective sample size of the number of filled components; NaN if it never moves"
    ),
    "ess_deviance": Variable("Effective sample size of the deviance over all chains"),
    "ess_components": Variable(
        "Effective sample size of the slowest weight, mean or variance, among up to 4,096 draws "
        "at the modal k in the order of their means; for vectors, each is sorted on its own"
    ),
    "rhat": Variable(
        "Split R-hat: the largest among the deviance, k, a random concentration and, unless the "
        "weights' prior is static, the number of filled components"
    ),
    "effective_points": Variable("Effective number of Fu-Wang points"),
    **{
        f"accept_{move}": Variable(f"Share of proposed {move} moves that were accepted")
        for move in ("split", "merge", "birth", "death")
    },
    "total_sweeps": Variable(
        "Sweeps made by all chains together, burn-in included; or em's iterations"
    ),
    "seconds": Variable("CPU time of the fit: the one variable that may differ between two runs"),
}
