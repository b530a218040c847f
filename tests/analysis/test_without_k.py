"""Studies that set methods without k beside methods with one."""

import json
from dataclasses import replace

import numpy as np
import pytest

from analysis.synthetic import METHODS, ladder, made_up_example, put, random_cube, row
from mixstudy_analysis import plot, summarize, tabulate
from mixstudy_analysis.arms import Arms
from mixstudy_analysis.names import Names
from mixstudy_analysis.report.description import description_tables
from mixstudy_analysis.report.figures import KINDS
from mixstudy_analysis.tables.topics import headline

PROCESS = {"sampler": "rjmcmc", "prior": {"weight_prior": "Dirichlet_process"}}


def drop_k(cube, **where):
    for name in ("p_k", "ess_k"):
        put(cube, name, np.nan, **where)
    return cube


@pytest.fixture(scope="module")
def by_method():
    return drop_k(ladder(methods=METHODS | {"dp": PROCESS}), method="dp")


@pytest.fixture(scope="module")
def by_prior():
    cube = drop_k(random_cube(prior=["static", "dp"], methods={"m": METHODS["rjmcmc"]}), prior="dp")
    study = json.loads(cube.attrs["study"])
    study["priors"]["dp"] |= {"weight_prior": "sparse"}
    return cube.assign_attrs(study=json.dumps(study))


def test_a_method_without_k_has_only_the_filled_measures(by_method):
    table = summarize(by_method, select={"means_spacing": 2})
    own = set(table.loc[table["method"] == "dp", "measure"])
    assert not {name for name in own if name.startswith(("k_", "ess_k"))}
    fits = by_method.isel(means=0).sel(estimator="dp")
    right = float((fits["ess_filled"] / fits["seconds"]).mean())
    assert row(table, "ess_filled_per_second", method="dp")["estimate"] == pytest.approx(right)
    assert "dp" not in tabulate(by_method, "k_accuracy").header
    assert "dp" in tabulate(by_method, "filled_accuracy").header


def test_the_headline_and_the_overview_compare_what_every_method_has(by_method, by_prior):
    with_k = by_method.sel(estimator=list(METHODS)), by_prior.sel(prior=["static"])
    for cube, is_mixed in zip((by_method, by_prior, *with_k), (1, 1, 0, 0), strict=True):
        arms = Arms.of(cube)
        assert ("Filled accuracy" in headline(arms, summarize(arms), 60).header) == is_mixed
    overview = KINDS["nested_loop"].draw(Arms.of(by_method)).table
    assert set(overview["measure"]) == {"filled_accuracy"}
    assert "dp" in set(overview["method"])


def test_a_figure_of_k_has_no_empty_panel_and_says_why(by_prior):
    chart = plot.k_accuracy(by_prior, col="prior")
    assert len(chart.axes) == 1
    assert "no such estimate for prior dp. A sparse mixture or a Dirichlet" in chart.caption
    assert "has no k" not in plot.filled_accuracy(by_prior).caption
    assert "filled components are counted instead" in plot.coverage(by_prior).caption


def test_the_description_gives_no_k_to_what_has_none(by_method, by_prior):
    def rows(cube, name):
        arms = Arms.of(cube)
        return next(x.rows for x in description_tables(arms, Names.of(arms)) if x.name == name)

    assert [each[2] for each in rows(by_method, "methods")] == ["true k", "unknown", "none"]
    assert [each[0] for each in rows(by_prior, "priors") if each[1] == "k_prior"] == ["static"]


def test_an_example_without_k_is_drawn_as_filled_components():
    chart = plot.predictive([replace(made_up_example(), counts_filled=True)])
    assert chart.axes[1].get_xlabel() == "Filled components"
    assert "p_k" not in set(chart.table["series"])


def test_a_methods_own_prior_is_set_apart_from_its_settings():
    prior = {"k_max": 9, "weight_concentration": {"rate": 2, "shape": 1}}
    arms = Arms.of(ladder(methods={"own": METHODS["rjmcmc"] | {"prior": prior}}))
    (own,) = next(x.rows for x in description_tables(arms, Names.of(arms)) if x.name == "methods")
    assert "prior = (k_max = 9, weight_concentration = (rate = 2, shape = 1))" in own[-1]
