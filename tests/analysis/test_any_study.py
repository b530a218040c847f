"""Whatever part of whatever design was run, a figure draws each estimate once, in a right panel."""

import os

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from analysis.synthetic import METHODS, ladder, put, random_cube, tree_of
from mixstudy_analysis import plot, summarize, tabulate
from mixstudy_analysis.errors import NoEstimateError

EXAMPLES = int(os.environ.get("MIXSTUDY_FIGURES", 12))
SWEPT = {f"mine sweeps={each}": {"sampler": "rjmcmc"} for each in (10, 20)}
PLACES = ["arm", "n", "method", "prior", "means", "means_spacing", "share", "method_sweeps"]


def some(*levels):
    return st.lists(st.sampled_from(levels), min_size=1, max_size=2, unique=True)


@st.composite
def arms(draw, seed):
    methods = draw(st.sampled_from([METHODS, {"em": {"sampler": "em"}}, METHODS | SWEPT]))
    layout = {"methods": methods, "n": draw(some(20, 50, 900)), "prior": draw(some("p", "q"))}
    layout |= {"seed": seed, "replicates": draw(st.integers(1, 3))}
    kind = draw(st.sampled_from(["plain", "ladder", "generator"]))
    if kind == "ladder":
        cube = ladder(draw(some(1, 2.5, 3)), **layout)
    elif kind == "generator":
        cube = random_cube(generator="m:f", share=draw(some(0, 0.05)), **layout)
    else:
        cube = random_cube(means=draw(some("a", "b")), weights=draw(some("u", "v")), **layout)
    if SWEPT.keys() <= methods.keys():
        cube.coords["method_sweeps"] = "estimator", [np.nan, np.nan, 10, 20]
    for _ in range(draw(st.integers(0, 3))):
        factors = draw(some(*cube["status"].dims))
        where = {x: draw(st.sampled_from(cube[x].values.tolist())) for x in factors}
        put(cube, "status", draw(st.sampled_from([0, 3])), **where)
    return cube


@settings(max_examples=EXAMPLES, deadline=None, derandomize=True, phases=[Phase.generate])
@given(st.integers(1, 3).flatmap(lambda count: st.tuples(*map(arms, range(count)))), st.data())
def test_each_estimate_is_shown_once_and_no_panel_is_blank(cubes, data):
    tree = tree_of(**{f"arm{number}": cube for number, cube in enumerate(cubes)})
    summary = summarize(tree, "kl").dropna(subset="estimate")
    chosen = data.draw(
        st.lists(st.sampled_from([x for x in PLACES if x in summary]), max_size=2, unique=True)
    )
    places = dict(zip(data.draw(st.permutations(["x", "hue", "col", "row"])), chosen, strict=False))
    try:
        figure, table = plot.measure(tree, "kl", **places), tabulate(tree, "kl")
    except NoEstimateError:
        assert summary.empty
        return
    drawn = []
    for axes in figure.axes:
        lines = [line for line in axes.lines if line.get_marker() != "None"]
        points = [(x, line.get_marker()) for line in lines for x in line.get_xdata()]
        assert 0 < len(points) == len(set(points)), "a panel is blank, or two cells meet"
        drawn += [y for line in lines for y in line.get_ydata()]
    assert sorted(drawn) == sorted(summary["estimate"])
    entries = [entry for row in table.rows for entry in row[table.label_columns : -1] if entry]
    assert len(entries) == len(summary)
