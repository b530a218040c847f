"""Made-up cubes with the layout of real ones, so that the analysis is tested with no sampler."""

import json

import numpy as np
import xarray as xr
from scipy.stats import norm

from mixstudy.model.prior import Prior
from mixstudy.variables import VARIABLES
from mixstudy_analysis import Example
from mixstudy_analysis.layout import DIMENSIONS

METHODS = {"known_k": {"sampler": "gibbs", "k": None}, "rjmcmc": {"sampler": "rjmcmc"}}
AWKWARD = ["a_b & 5% <i>", "$x$", "=1+1", "../x"]


def fixed_k(*ks, name="fixed", **settings):
    return {f"{name}_k{k}": {"sampler": "gibbs", "k": k, **settings} for k in ks}


def blank_cube(replicates=5, methods=METHODS, k_axis=6, components=3, **factors):
    """Every fit is ok and every value NaN. The i-th level of `means` has a spacing of i + 1."""
    labels = {
        "means": ["spaced"],
        "weights": ["equal"],
        "variances": ["unit"],
        "family": ["normal"],
        "recording": ["exact"],
        "n": [100],
        "prior": ["default"],
        "method": list(methods),
        "replicate": list(range(replicates)),
    } | factors
    axes = {"k": np.arange(1, k_axis + 1), "component": np.arange(1, components + 1)}
    cube = xr.Dataset(coords=labels | axes)
    for name, variable in VARIABLES.items():
        dims = (*DIMENSIONS, variable.axis) if variable.axis else DIMENSIONS
        cube[name] = dims, np.full([cube.sizes[dim] for dim in dims], np.nan)
    cube["status"] = xr.ones_like(cube["dic"], dtype=np.int8)
    cube["k_true"][:] = cube["filled_true"][:] = components
    cube.coords["planned"] = cube["status"] == 1
    for method, settings in methods.items():
        known = settings.get("k") or (components if settings["sampler"] == "gibbs" else None)
        cube["k_known" if known else "k_max"].loc[{"method": method}] = known or k_axis
    means = {
        label: [(i + 1.0) * j for j in range(components)] for i, label in enumerate(labels["means"])
    }
    study = {
        "name": "made-up",
        "seed": 1,
        "replicates": replicates,
        "design": {
            "n": labels["n"],
            "means": means,
            "weights": dict.fromkeys(labels["weights"], "equal"),
            "variances": dict.fromkeys(labels["variances"], 1.0),
            "family": dict.fromkeys(labels["family"], "normal"),
            "recording": dict.fromkeys(labels["recording"], "exact"),
        },
        "priors": dict.fromkeys(labels["prior"], Prior.model_validate("mixak").model_dump()),
        "methods": {name: {"replicates": replicates, **each} for name, each in methods.items()},
        "runs": [
            {
                "started": "2027-01-01",
                "platform": "any",
                "python": "3",
                "versions": {"numpy": "2.9"},
            }
        ],
    }
    densities = [
        {"means": label, "weights": weights, "variances": labels["variances"][0]}
        | {"family": labels["family"][0]}
        | dict(zip(("x", "density"), (each.tolist() for each in _density(centres)), strict=True))
        for label, centres in means.items()
        for weights in labels["weights"]
    ]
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
    for name in ("label_switch_rate", "hellinger", "kl"):
        cube[name][:] = rng.beta(2, 4, shape)
    cube["swap_rate"][:] = np.where(known, rng.beta(2, 8, shape), np.nan)
    cube["seconds"][:] = rng.gamma(20, 0.002, shape) * 1.5 ** np.arange(shape[-2])[:, None]
    cube["ess_deviance"][:] = rng.gamma(20, 50, shape)
    cube["ess_k"][:] = np.where(known, np.nan, rng.gamma(20, 20, shape))
    for name in ("weight", "mean", "variance"):
        cube[f"true_{name}"][:] = 1.0
        estimate = rng.normal(1, 0.1, cube["true_mean"].shape)
        for suffix, shift in (("", 0), ("_lower", -0.15), ("_upper", 0.15)):
            cube[f"component_{name}{suffix}"][:] = estimate + shift
    return cube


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
    )


def put(cube, variable, values, **where):
    cube[variable].loc[where] = values


def row(table, measure, **labels):
    """The one row of a summary with this measure and these labels."""
    for column, label in {"measure": measure, **labels}.items():
        table = table[table[column] == label]
    assert len(table) == 1
    return table.iloc[0]
