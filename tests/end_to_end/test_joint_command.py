"""`mixstudy fit --joint`, from a file to what it prints and saves."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

import mixstudy
from mixstudy import InputError
from mixstudy.cli import app
from mixstudy.readers.reading import Reading
from mixstudy.readers.samples import read_samples

SHORT = ("--k", 2, "--sweeps", 1000)
AWKWARD = "=$x_{1}$ & <b>"


def run(*words):
    return CliRunner().invoke(app, ["fit", *map(str, words)], catch_exceptions=False)


@pytest.fixture
def table():
    rng = np.random.default_rng(1)
    y = rng.multivariate_normal([10, 500], [[1, 24], [24, 900]], 120)
    y[:40] += [8, -200]
    table = pd.DataFrame(y.round(6), columns=["row", AWKWARD]).assign(site="a")
    table.iloc[50, 0] = table.iloc[60, 1] = np.nan
    return table


@pytest.fixture
def file(table, tmp_path):
    table.to_csv(tmp_path / "ions.csv", index=False)
    return tmp_path / "ions.csv"


def test_rows_with_a_missing_coordinate_are_dropped_and_counted(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,a,b,n\n1,1,5,2\n2,NA,6,4\n3,3,,1\n4,4,8,1\n")
    (sample,), _ = read_samples(path, Reading(joint=True, keep=["id"], counts="n"))
    assert sample.values.tolist() == [[1, 5], [1, 5], [4, 8]]
    assert (sample.coordinates, sample.dropped) == (("a", "b"), 5)
    assert (sample.rows.tolist(), sample.kept) == ([2, 2, 5], {"id": ["1", "1", "4"]})


@pytest.mark.parametrize("labels", [np.arange(30), np.arange(30) ** 2, np.arange(30) % 3])
def test_a_column_of_labels_is_a_coordinate_only_if_it_is_chosen(labels, tmp_path):
    table = pd.DataFrame({"x": np.sin(np.arange(30)), "site": labels})
    table.to_csv(path := tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="'site' may be a label"):
        read_samples(path, Reading(joint=True))
    (sample,), _ = read_samples(path, Reading(joint=True, columns=["site", "x"]))
    assert sample.values[:, 0].tolist() == labels.tolist()


def test_json_is_the_python_fits_summary(table, file):
    printed = json.loads(run(file, "--joint", *SHORT, "--json").stdout, parse_constant=pytest.fail)
    fit = mixstudy.fit(table.drop(columns="site").dropna(), k=2, sweeps=1000)
    assert (printed["n"], printed["n_dropped"], printed["dic"]) == (118, 2, fit.values["dic"])
    assert printed["coordinates"] == ["row", AWKWARD]
    rows = pd.DataFrame(printed["components"]).set_index(["parameter", "coordinate", "component"])
    assert rows["median"]["mean", AWKWARD, 2] == pytest.approx(300, abs=15)
    assert rows["median"]["sd", "row", 1] == pytest.approx(1, abs=0.25)
    assert rows["median"]["correlation", "row", 1] == pytest.approx(0.8, abs=0.1)


def test_the_folder_holds_draws_classes_tables_and_figures(file, tmp_path):
    text = run(file, "--joint", "--log", *SHORT, "--keep", "site", "--out", out := tmp_path / "o")
    assert "n = 118, 2 rows with a missing coordinate dropped" in text.stdout
    classes = pd.read_csv(out / "classification.csv")
    assert classes["component"].tolist() == [2] * 40 + [1] * 78
    assert (classes["row"].iloc[-1], classes["site"].iloc[-1]) == (121, "a")
    draws = xr.open_datatree(out / "draws_k2.nc")
    assert draws["posterior"]["component_variance"].shape[2:] == (2, 2, 2)
    np.testing.assert_allclose(np.exp(draws["observed_data"]["y"][:, 0]), classes["value_row"])
    assert draws["observed_data"]["column"].values.tolist() == ["row", AWKWARD]
    means = pd.read_csv(out / "tables" / "geometric_means.csv")["geometric_mean"]
    assert means.tolist() == pytest.approx([10, 18, 500, 300], rel=0.05)
    figures = {each.stem for each in out.glob("figures/*.png")}
    assert figures == {"predictive", "classification", "marginals_k2", "traces", "k_posterior"}


def test_em_gives_each_coordinates_estimate(table, file, tmp_path):
    text = run(file, "--joint", "--sampler", "em", "--out", tmp_path / "o").stdout
    first = table.drop(columns="site").dropna().iloc[40:]
    assert "BIC chooses k = 2" in text
    assert f"row with {AWKWARD}  1             {first.corr().iloc[0, 1]:.3f}" in text
    assert (tmp_path / "o" / "figures" / "predictive.png").exists()


@pytest.mark.parametrize(
    ("cell", "options", "message"),
    [
        ("<2", [], "in 'b', row 4: the value is censored"),
        ("0", ["--log"], "in 'b', row 4: 0 has no logarithm"),
        ("6", [], "a and b are collinear"),
        ("7", ["--censor-below", 1], "cannot be censored"),
        ("7", ["--stack"], "--joint for a vector in each row, or --stack"),
        ("7", ["--groups", 2], "groups are parted on one column"),
        ("7", ["--label", "x"], "once for each column that is fitted: 2, not 1"),
        ("7", ["--resolution", 1] * 3, "resolution has 3 entries"),
        ("7", ["--prior", "xue"], "the preset xue is for scalars"),
        ("7", ["--sampler", "exact"], "exact is for scalars"),
    ],
)
def test_what_cannot_be_fitted_jointly_is_refused(cell, options, message, tmp_path):
    (path := tmp_path / "a.csv").write_text(f"a,b\n1,2\n2,4\n3,{cell}\n5,10\n")
    with pytest.raises(InputError, match=message):
        run(path, "--joint", *options)
