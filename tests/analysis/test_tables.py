import csv
import io
import math
import re
import shutil
import subprocess
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from analysis.synthetic import (
    AWKWARD,
    METHODS,
    RJMCMC,
    blank_cube,
    paper_tree,
    put,
    random_cube,
    row,
)
from mixstudy_analysis import long_tables, summarize, tabulate
from mixstudy_analysis.arms import Arms
from mixstudy_analysis.csvfile import write_csv
from mixstudy_analysis.limit import limit_notice
from mixstudy_analysis.names import Names
from mixstudy_analysis.tables.contents import TextTable
from mixstudy_analysis.tables.digits import with_error
from mixstudy_analysis.tables.formats import as_latex, as_markdown, as_plain_text
from mixstudy_analysis.tables.topics import headline, measure_tables

LABELS = [
    *AWKWARD,
    r"\input{x}",
    "[1]",
    "*a*",
    "a|b",
    "a--b",
    "#~^",
    "`a`",
    "\N{GREEK SMALL LETTER MU}",
    "ç",
]


@pytest.mark.parametrize(
    ("estimate", "mcse", "text"),
    [
        (0.4567, 0.0352, "0.46 (0.04)"),
        (0.4567, 0.0123, "0.457 (0.012)"),
        (0.4567, 0.0999, "0.46 (0.10)"),
        (24261.7, 43.0, "24260 (40)"),
        (-0.001, 0.3, "0.0 (0.3)"),
        (1.0, 0.0, "1"),
        (0.8, 8e-17, "0.8"),
        (0.999812, 0.000012, "0.9998 (<0.0001)"),
        (24261.7123, 0.004, "24261.7 (<0.1)"),
        (0.00123, 0.00004, "0.00123 (0.00004)"),
        (3.21e-9, 4e-10, "3.2e-09 (4e-10)"),
        (24261.7, math.nan, "24262"),
        (math.inf, math.nan, "inf"),
        (math.nan, math.nan, ""),
    ],
)
def test_digits_stop_where_the_error_starts(estimate, mcse, text):
    assert with_error(estimate, mcse) == text


@given(st.floats(-1e3, 1e3), st.floats(1e-8, 1e9))
def test_rounding_moves_an_estimate_by_less_than_its_error(estimate, mcse):
    shown, stated = with_error(estimate, mcse).rstrip(")").split(" (")
    error = float(stated.removeprefix("<"))
    assert abs(float(shown) - estimate) <= max(mcse, error) * 0.5001
    assert error > mcse if "<" in stated else mcse / 1.5 <= error <= 2 * mcse


def tables_of(cube, limit=None):
    arms = Arms.of(cube)
    return {x.name: x for x in measure_tables(arms, summarize(arms), Names.of(arms), limit)}


def test_a_smaller_denominator_is_shown_beside_its_estimate():
    cube = random_cube()
    put(cube, "waic", np.nan, method="rjmcmc", replicate=[0, 1])
    tables = tables_of(cube)
    assert tables["criteria"].header == ["method", "Mean deviance", "DIC", "WAIC", "Used"]
    known, unknown = tables["criteria"].rows
    assert unknown[3].endswith(" [3]")
    assert "[" not in "".join([*known, *unknown[:3]])
    assert [each[:2] for each in tables["component_means"].rows[:3]] == [
        ["known_k", c] for c in "123"
    ]


def test_the_headline_keeps_numbers_with_their_cells_and_says_what_it_leaves_out():
    cube = random_cube(n=[50, 100, 200])
    put(cube, "status", 0, n=50, method="known_k")
    put(cube, "status", 3, n=50, method="rjmcmc")
    summary = summarize(cube)
    table = headline(Arms.of(cube), summary, 3)
    assert table.rows[0] == ["50", "rjmcmc", *[""] * 5, "5", "0", "5", "0"]
    dic = row(summary, "dic", n=100, method="rjmcmc")
    assert table.rows[2][table.header.index("DIC")] == with_error(dic.estimate, dic.mcse)
    assert "2 more rows" in as_plain_text(table)


def test_replicates_that_agree_are_not_printed_as_certain():
    cube = random_cube(replicates=6, methods=RJMCMC)
    cube["p_k"][:] = [0, 0.000188, 0.999812, 0, 0, 0]
    cube["p_k"][..., 0, 1:3] = [0.0001, 0.9999]
    cube["dic"][:] = 500
    tables = tables_of(cube)
    shown = ["rjmcmc", "1.00 (0.14)", "0.00 (0.14)", "0.00 (0.14)", "1.000 (<0.001)", "6"]
    assert tables["k_mode"].rows == [shown]
    assert tables["criteria"].rows[0][2] == "500"
    assert not any("(0)" in as_plain_text(table) for table in tables.values())


def test_a_papers_table_has_methods_as_columns_and_paired_differences():
    cube = blank_cube(n=[50, 100], labels={"known_k": "Known k", "n": "Size"})
    put(cube, "ari", [0.1, 0.2, 0.3, 0.4, 0.5], method="known_k")
    put(cube, "ari", [0.2, 0.4, 0.4, 0.6, np.nan], method="rjmcmc")
    table = tabulate(cube, "ari")
    assert table.header == ["Size", "Known k", "rjmcmc", "Used"]
    assert table.rows == [[n, "0.30 (0.07)", "0.40 (0.08) [4]", "5"] for n in ("50", "100")]
    paired = tabulate(cube, "ari", baseline="known_k", select={"n": 50})
    assert (paired.header, paired.rows) == (["rjmcmc", "Used"], [["0.15 (0.03)", "4"]])
    assert "minus Known k" in paired.title
    assert "0.15 (0.03)" in paired.to_latex()


def test_a_trees_table_has_no_column_that_the_arm_determines():
    table = tabulate(paper_tree(), "q95_rmse", select={"arm": ["two", "outliers"]})
    assert table.header == ["arm", "setting", "n", "known_k", "rjmcmc", "EM + BIC", "Used"]
    assert table.rows[-1][:4] == ["outliers", "share = 0.1", "200", ""]
    assert table.title == "RMSE of the 95th percentile"


@pytest.mark.parametrize("variable", ["p_k", "p_filled"])
def test_mass_at_k_max_is_named_when_it_matters(variable):
    cube = blank_cube(methods=RJMCMC, n=[50, 100], k_axis=3)
    cube[variable][:] = [0.5, 0.481, 0.019]
    assert not limit_notice(Arms.of(cube), summarize(cube))
    put(cube, variable, [0.5, 0.2, 0.3], n=100)
    assert "k_max is 0.30 (n = 100; rjmcmc). " in limit_notice(Arms.of(cube), summarize(cube))


def labelled_table():
    return TextTable(
        "t", "", ["label", "value"], [[label, "-1.5 (<0.1) [3]"] for label in LABELS], 1
    )


def test_labels_stay_text_in_markdown():
    html = MarkdownIt().enable("table").render(as_markdown(labelled_table()))
    for label in LABELS:
        assert f">{escape(label)}</td>" in html


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="needs pdflatex and pdftotext",
)
def test_tables_compile_and_labels_stay_text_in_latex(tmp_path):
    tables = [labelled_table(), *tables_of(random_cube(means=AWKWARD, n=[50, 100]), 47).values()]
    tables += [tabulate(paper_tree(), "q95_bias", "rjmcmc"), tables_of(paper_tree())["k_mode"]]
    body = "\n\n".join(map(as_latex, tables))
    assert "longtable" in body
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}"
    (tmp_path / "t.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}", "utf-8")
    run = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "t.tex"], cwd=tmp_path, capture_output=True
    )
    assert run.returncode == 0, run.stdout
    text = subprocess.check_output(["pdftotext", "t.pdf", "-"], cwd=tmp_path).decode()
    for shown in ("b & 5% <i>", "$x$", "=1+1", "../x", r"\input{x}", "[1]", "*a*", "a|b", "a--b"):
        assert shown in text
    assert "1.5 (<0.1) [3]" in text
    assert text.count("Used") >= body.count("Used"), "a table runs off the paper"


def test_formulas_stay_text_in_csv_and_numbers_stay_numbers():
    labels = ["=1+1", "+a", "-a", "@a", " =a", "\ta", "a,b", "../x"]
    table = pd.DataFrame({"=h": labels, "kind": pd.Categorical(labels), "x": -0.1 - 0.2})
    write_csv(table, text := io.StringIO())
    header, *rows = csv.reader(io.StringIO(text.getvalue()))
    expected = [f"'{label}" for label in labels[:6]] + labels[6:]
    assert header == ["'=h", "kind", "x"]
    assert rows == [[label, label, repr(-0.1 - 0.2)] for label in expected]
    assert list(table["=h"]) == labels


def test_the_long_export_gives_the_summarys_numbers():
    cube = random_cube(replicates=20, n=[50, 100], methods=METHODS)
    put(cube, "status", [3, 0, 2], method="rjmcmc", n=100, replicate=[0, 1, 2])
    long = pd.concat(long_tables(cube.chunk(n=1))).query("method == 'rjmcmc' and n == 100")
    summary = summarize(cube).query("method == 'rjmcmc' and n == 100")
    assert not {"lower", "upper", "est", "stat", "mcse"} & set(long), "rsimsum refuses these names"
    assert long.query("replicate < 2")[["status", "estimand"]].values.tolist() == [["failed", ""]]
    k, mean = long.query("estimand == 'k'"), long.query("estimand == 'mean[2]'")
    assert (k["estimate"] - k["truth"]).mean() == pytest.approx(row(summary, "k_bias").estimate)
    assert k["estimate"].between(k["conf_low"], k["conf_high"]).all()
    covered = mean["truth"].between(mean["conf_low"], mean["conf_high"]).mean()
    assert covered == pytest.approx(row(summary, "component_mean_coverage[2]").estimate)
    assert mean["se"].to_numpy() == pytest.approx(0.3 / 3.92, rel=1e-3)


def has_rsimsum():
    call = ["Rscript", "-e", 'stopifnot(nzchar(system.file(package = "rsimsum")))']
    return shutil.which("Rscript") and subprocess.run(call, capture_output=True).returncode == 0


def test_the_documented_rsimsum_call_agrees_although_replicates_are_unequal(tmp_path):
    if not has_rsimsum():
        pytest.skip("needs R with the package rsimsum")
    methods = METHODS | {"costly": {"sampler": "fu-wang"}}
    cube = random_cube(replicates=20, n=[50, 100], means=["a", "b"], methods=methods)
    put(cube, "status", 0, method="costly", replicate=range(5, 20))
    put(cube, "status", 0, method="costly", means="b")
    put(cube, "status", 3, method="rjmcmc", n=50, replicate=2)
    write_csv(pd.concat(long_tables(cube)), tmp_path / "long.csv")
    page = (Path(__file__).parents[2] / "docs" / "analysis.md").read_text("utf-8")
    [code] = re.findall(r"```r\n(.*?)```", page, re.DOTALL)
    (tmp_path / "call.R").write_text(f'{code}\nwrite.csv(result$summ, "theirs.csv")\n', "utf-8")
    subprocess.run(["Rscript", "call.R"], cwd=tmp_path, check=True)
    theirs, ours = pd.read_csv(tmp_path / "theirs.csv"), summarize(cube)
    for stat, measure in {"bias": "bias", "cover": "coverage"}.items():
        found = theirs[theirs["stat"] == stat]
        assert len(found) == 10
        for each in found.itertuples():
            cell = {"means": each.means, "n": each.n, "method": each.method}
            own = row(ours, f"component_mean_{measure}[2]", **cell)
            assert (each.est, each.mcse) == pytest.approx((own.estimate, own.mcse))
