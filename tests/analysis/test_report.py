import json
import re
from base64 import b64decode
from html import escape

import pandas as pd
import pytest

from analysis.synthetic import (
    AWKWARD,
    METHODS,
    RJMCMC,
    add_metric,
    blank_cube,
    made_up_example,
    paper_tree,
    put,
    random_cube,
    tree_of,
)
from mixstudy_analysis import summarize, write_report
from mixstudy_analysis.arms import Arms
from mixstudy_analysis.examples import choose_examples
from mixstudy_analysis.report import figures


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A half-finished study with a failure, whose labels look like markup, formulas and paths."""
    methods = dict(zip(AWKWARD[::3], METHODS.values(), strict=True))
    cube = random_cube(methods=methods, means=AWKWARD[1:], replicates=10)
    put(cube, "status", 0, replicate=[5, 6, 7, 8, 9])
    cube["planned"].loc[{"replicate": 9}] = False
    first = {dimension: cube[dimension].values.tolist()[0] for dimension in cube["status"].dims}
    first["method"] = first.pop("estimator")
    put(cube, "status", 3, **first)
    cube.attrs["failures"] = json.dumps([first | {"status": 3, "cause": "=<b>boom</b>"}])
    root = tmp_path_factory.mktemp("awkward")
    examples = [made_up_example("../x", list(methods))]
    return cube, root, write_report(cube, root / "results" / "report", examples, ["a <note>"])


def test_the_page_holds_everything_and_needs_no_other_file(awkward):
    _, _, page = awkward
    html = page.read_text("utf-8")
    for text in ("midrange", "Gamma(0.2, 20 / R^2)", "numpy 2.9", "29 ok", "1 failed", "0 timed"):
        assert text in html
    sources = re.findall(r'src="([^"]*)"', html)
    images = {path.read_bytes() for path in page.parent.glob("figures/*.png")}
    assert {b64decode(each.removeprefix("data:image/png;base64,")) for each in sources} == images
    for link in re.findall(r'href="([^"#]+)"', html):
        assert (page.parent / link).is_file()


def test_each_figure_has_three_files_and_each_table_two(awkward):
    cube, _, page = awkward
    names = {path.stem for path in page.parent.glob("figures/*")}
    not_drawn = {"dic_by_k", "k_selection", "filled_accuracy_by_separation"}
    assert names == set(figures.FIGURE_NAMES) - not_drawn
    assert len(list(page.parent.glob("figures/*"))) == 3 * len(names)
    tables = [{path.stem for path in page.parent.glob(f"tables/*.{e}")} for e in ("tex", "md")]
    assert tables[0] == tables[1] > {"design", "fits", "k_mode", "dic_difference"}
    behind = pd.read_csv(page.parent / "figures" / "k_accuracy.csv")
    assert list(behind["estimate"]) == pytest.approx(list(summarize(cube, "k_accuracy").estimate))


def test_a_half_finished_study_says_so(awkward):
    assert "unfinished: 24 of its 54 fits" in awkward[2].read_text("utf-8")


def test_users_text_stays_text_and_inside_the_folder(awkward):
    _, root, page = awkward
    html = page.read_text("utf-8")
    for text in (*AWKWARD, "=<b>boom</b>", "a <note>"):
        assert escape(text) in html
    assert not re.search("<(i|b|note)>", html)
    assert all(page.parent in path.parents for path in root.rglob("*") if path.is_file())
    for path in page.parent.rglob("*.csv"):
        assert not re.search('(^|,)"?=', path.read_text("utf-8"), re.MULTILINE), path


def test_a_study_not_yet_begun_has_a_report_without_earlier_figures(tmp_path):
    (tmp_path / "figures").mkdir()
    for name in ("k_accuracy-2.png", "my_own.png"):
        (tmp_path / "figures" / name).touch()
    cube = blank_cube()
    put(cube, "status", 0)
    assert "10 of its 10 fits" in write_report(cube, tmp_path).read_text("utf-8")
    assert {path.stem for path in tmp_path.glob("figures/*")} == {"true_densities", "my_own"}


def drawn_of(cube, kinds, monkeypatch):
    monkeypatch.setattr(figures, "KINDS", {name: figures.KINDS[name] for name in kinds})
    monkeypatch.setattr(figures, "file_names", lambda arms: {})
    drawn = figures.draw_figures(Arms.of(cube), summarize(cube), [], notes := [], {})
    return {each.name: each.chart for each in drawn}, notes


def test_a_large_design_is_split_over_figures_and_the_rest_is_named(monkeypatch):
    monkeypatch.setattr(figures, "MOST_PANELS", 7)
    monkeypatch.setattr(figures, "MOST_PARTS", 2)
    cube = random_cube(means=[*"abcdef"], family=[*"tuvwxyz"], n=[50, 100], replicates=2)
    charts, notes = drawn_of(cube, ["k_accuracy"], monkeypatch)
    assert list(charts) == ["k_accuracy-1", "k_accuracy-2"]
    assert "family: u" in charts["k_accuracy-2"].get_suptitle()
    assert len(charts["k_accuracy-2"].table) == 12
    assert "too large for every figure" in notes[0]


def test_every_cell_of_every_arm_is_in_some_figure(monkeypatch):
    tree = paper_tree()
    charts, notes = drawn_of(tree, ["k_accuracy"], monkeypatch)
    shown = pd.concat([chart.table for chart in charts.values()])
    assert sorted(shown["estimate"]) == sorted(summarize(tree, "k_accuracy")["estimate"])
    arms = [list(chart.table["arm"].unique()) for chart in charts.values()]
    assert arms == [["two", "three", "five"], ["outliers"], ["random"], ["priors"]]
    assert not notes


def test_a_trees_page_has_every_arm_its_metrics_and_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "KINDS", {})
    arms = {"b": random_cube(k_axis=3), "<a>": random_cube(generator="m:f", share=[0, 0.1])}
    add_metric(arms["<a>"], "..:Own", "mean", range(5))
    raised = {"method": "rjmcmc", "share": 0.1, "metric": "..:Own", "cause": "ZeroDivisionError"}
    arms["<a>"].attrs["metric_errors"] = json.dumps([raised])
    html = write_report(tree_of(**arms), tmp_path, baseline="rjmcmc").read_text("utf-8")
    for text in ("<td>&lt;a&gt;</td><td>generator", "<td>b</td><td>means", "ZeroDivisionError"):
        assert text in html
    assert "mass at k_max is" in html
    assert "DIC: each method minus rjmcmc" in html
    assert [path.name for path in tmp_path.rglob("*.png")] == ["metric____own.png"]


def test_the_overview_has_every_arm_however_many(monkeypatch):
    monkeypatch.setattr(figures, "MOST_PARTS", 1)
    cube = random_cube(n=[50, 100], replicates=2, methods=RJMCMC)
    tree = tree_of(**{f"a{number}": cube for number in range(20)})
    charts, _ = drawn_of(tree, ["nested_loop"], monkeypatch)
    assert len({arm for chart in charts.values() for arm in chart.table["arm"]}) == 20


def test_examples_are_the_first_replicate_that_both_kinds_of_method_finished():
    methods = {"fixed": {"sampler": "gibbs", "k": 2}, "costly": {"sampler": "fu-wang"}} | METHODS
    cube = blank_cube(methods=methods, means=[*"abcdefg"], n=[20, 120, 1000])
    put(cube, "status", 3, means="a", method="rjmcmc", replicate=[0, 1])
    put(cube, "status", 0, means="g")
    chosen = [(cell["means"], cell["n"], *rest) for cell, *rest in choose_examples(cube)]
    pair = ["known_k", "rjmcmc"]
    assert chosen == [("a", 120, 2, pair), ("c", 120, 0, pair), ("e", 120, 0, pair)]
