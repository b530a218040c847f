"""Made-up cubes with the layout of real ones, so that the analysis is tested with no sampler."""

import json

import numpy as np
import xarray as xr
from scipy.stats import norm

from mixstudy.model.prior import Prior
from mixstudy.variables import VARIABLES
from mixstudy_analysis import Example

METHODS = {"known_k": {"sampler": "gibbs", "told_true_k": True}, "rjmcmc": {"sampler": "rjmcmc"}}
RJMCMC = {"rjmcmc": METHODS["rjmcmc"]}
AWKWARD = ["a_b & 5% <i>", "$x$", "=1+1", "../x"]
RATES = ("label_switch_rate", "label_lost_rate", "label_cross_rate")
MIXTURE = {"means": ["spaced"], "weights": ["equal"], "variances": ["unit"], "family": ["normal"]}


def fixed_k(*ks, name="fixed", **settings):
    return {f"{name}_k{k}": {"sampler": "gibbs", "k": k, **settings} for k in ks}


def blank_cube(
    replicates=5, methods=METHODS, k_axis=6, components=3, generator=None, labels=None, **factors
):
    """Every fit is ok and every value NaN. The i-th level of `means` has a spacing of i + 1."""
    common = {"recording": ["exact"], "n": [100], "prior": ["default"], "estimator": list(methods)}
    own = {name: levels for name, levels in factors.items() if name not in common}
    levels = (own if generator else MIXTURE) | common | factors
    dimensions = (*levels, "replicate")
    axes = {"k": np.arange(1, k_axis + 1), "component": np.arange(1, components + 1)}
    cube = xr.Dataset(coords=levels | {"replicate": range(replicates)} | axes)
    for name, variable in VARIABLES.items():
        dims = (*dimensions, variable.axis) if variable.axis else dimensions
        cube[name] = dims, np.full([cube.sizes[dim] for dim in dims], np.nan)
    cube["status"] = xr.ones_like(cube["dic"], dtype=np.int8)
    cube["k_true"][:] = cube["filled_true"][:] = components
    cube.coords["planned"] = cube["status"] == 1
    for method, settings in methods.items():
        known = components if settings.get("told_true_k") else settings.get("k")
        put(cube, "k_known" if known else "k_max", known or k_axis, method=method)
    design = {name: {str(x): x for x in levels[name]} for name in (*list(levels)[:-3], "recording")}
    densities = []
    if generator:
        design["generator"] = generator
    else:
        design["variances"] = dict.fromkeys(levels["variances"], 1.0)
        for i, label in enumerate(levels["means"]):
            design["means"][label] = [(i + 1.0) * j for j in range(components)]
            x, density = _density(design["means"][label])
            first = {name: levels[name][0] for name in MIXTURE} | {"means": label}
            curve = {"x": x.tolist(), "density": density.tolist()}
            densities += [first | {"weights": each} | curve for each in levels["weights"]]
    study = {
        "name": "made-up",
        "seed": 1,
        "replicates": replicates,
        "design": design | {"n": levels["n"]},
        "priors": dict.fromkeys(levels["prior"], Prior.model_validate("mixak").model_dump()),
        "methods": {name: {"replicates": replicates, **each} for name, each in methods.items()},
        "order": {"method" if x == "estimator" else x: each for x, each in levels.items()},
        "labels": labels or {},
        "runs": [
            {
                "started": "2027-01-01",
                "platform": "any",
                "python": "3",
                "versions": {"numpy": "2.9"},
            }
        ],
    }
    attrs = {"study": study, "failures": [], "true_densities": densities}
    return cube.assign_attrs({name: json.dumps(value) for name, value in attrs.items()})


def _density(centres):
    x = np.linspace(min(centres) - 4, max(centres) + 4, 200)
    return x, norm.pdf(x[:, None], centres).mean(1)


def random_cube(seed=0, **layout):
    """A cube of independent replicates, filled with plausible numbers."""
    cube, rng = blank_cube(**layout), np.random.default_rng(seed)
    shape, known = cube["status"].shape, cube["k_known"].notnull().values
    centre = cube["k_true"].values + rng.normal(-0.2, 0.7, shape)
    mass = np.exp(-((cube["k"].values - centre[..., None]) ** 2) / 0.6)
    cube["p_filled"][:] = mass / mass.sum(-1, keepdims=True)
    cube["p_k"][:] = np.where(known[..., None], np.nan, cube["p_filled"])
    miss = np.nan_to_num(cube["k_known"] - cube["k_true"])
    for name in ("mean_deviance", "dic", "waic"):
        cube[name][:] = 500 + rng.normal(0, 2, shape) + np.where(miss < 0, 20 * miss**2, miss)
    for name in (*RATES, "hellinger", "kl", "ari", "vi", "misclassification"):
        cube[name][:] = rng.beta(2, 4, shape)
    cube["swap_rate"][:] = np.where(known, rng.beta(2, 8, shape), np.nan)
    cube["seconds"][:] = rng.gamma(20, 0.002, shape) * 1.5 ** np.arange(shape[-2])[:, None]
    cube["ess_deviance"][:] = rng.gamma(20, 50, shape)
    cube["ess_k"][:] = np.where(known, np.nan, rng.gamma(20, 20, shape))
    cube["ess_filled"][:] = cube["ess_deviance"] / 2
    for name in ("weight", "mean", "variance"):
        cube[f"true_{name}"][:] = 1.0
        estimate = rng.normal(1, 0.1, cube["true_mean"].shape)
        for suffix, shift in (("", 0), ("_lower", -0.15), ("_upper", 0.15)):
            cube[f"component_{name}{suffix}"][:] = estimate + shift
    return cube


def ladder(spacings=(2, 3, 4), **layout):
    """A cube whose means are a sweep."""
    cube = random_cube(means=[f"ladder spacing={each}" for each in spacings], **layout)
    return cube.assign_coords(means_spacing=("means", np.array(spacings, float)))


def add_metric(cube, name, kind, values):
    cube[name] = cube["dic"].dims, np.broadcast_to(values, cube["dic"].shape).copy(), {"kind": kind}


def tree_of(**arms):
    """The arms, in this order in the spec and sorted in the tree."""
    for name, cube in arms.items():
        study = json.loads(cube.attrs["study"]) | {"arm": name}
        study["order"]["arm"] = list(arms)
        arms[name] = cube.assign_attrs(study=json.dumps(study))
    return xr.DataTree.from_dict(dict(sorted(arms.items())))


def paper_tree():
    """Three true k over separation and n, outliers at one n, random truths, and a swept prior."""
    methods = METHODS | {"em": {"sampler": "em"}}
    shared = {"methods": methods, "labels": {"em": "EM + BIC", "q95": "the 95th percentile"}}
    arms = {
        name: ladder(seed=k, components=k, k_axis=8, weights=[name], n=[100, 400], **shared)
        for name, k in (("two", 2), ("three", 3), ("five", 5))
    }
    arms["outliers"] = random_cube(
        generator="m:dirty", share=[0, 0.05, 0.1], n=[200], methods=RJMCMC
    )
    arms["random"] = random_cube(generator="random", separation=[2, 4], n=[100, 400], **shared)
    arms["random"]["k_true"][:] = [2, 3, 3, 4, 2]
    priors = {f"p weight_concentration={c}": c for c in (0.1, 1, 10)}
    arms["priors"] = random_cube(prior=list(priors), **shared).assign_coords(
        prior_weight_concentration=("prior", list(priors.values()))
    )
    for seed, cube in enumerate(arms.values()):
        error = np.random.default_rng(seed).normal(0.1, 0.3, cube["dic"].shape)
        add_metric(cube, "q95", "error", error)
        add_metric(cube, "covered", "share", 1.0 * (abs(error) < 0.5))
        if "em" in cube["estimator"]:
            make_point_estimate(cube, "em")
    return tree_of(**arms)


def make_point_estimate(cube, method):
    for name in ("p_k", "p_filled"):
        mass = cube[name].sel(estimator=method)
        put(cube, name, 1.0 * (mass == mass.max("k")), method=method)
    put(cube, "point_estimate", 1, method=method)
    for name in map(str, cube.data_vars):
        if name in (*RATES, "dic", "waic") or name.endswith(("_lower", "_upper")):
            put(cube, name, np.nan, method=method)


def made_up_example(means="spaced", methods=("known_k", "rjmcmc")):
    x, density = _density([0, 3, 6])
    return Example(
        cell={"means": means, "n": 100},
        replicate=0,
        values=np.random.default_rng(0).normal(np.arange(100) % 3 * 3),
        x=x,
        true_density=density,
        predictive={method: np.roll(density, 3 + 2 * i) for i, method in enumerate(methods)},
        p_k={method: np.array([0.1, 0.2, 0.6, 0.1]) for method in methods[1:]},
        true_k=3,
    )


def put(cube, variable, values, **where):
    cube[variable].loc[{"estimator" if x == "method" else x: where[x] for x in where}] = values


def row(table, measure, **labels):
    """The one row of a summary with this measure and these labels."""
    for column, label in {"measure": measure, **labels}.items():
        table = table[table[column] == label]
    assert len(table) == 1
    return table.iloc[0]
