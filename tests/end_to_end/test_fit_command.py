"""`mixstudy fit`, from a file to what it prints and saves."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from arviz_stats.base import array_stats
from scipy.stats import norm
from typer.testing import CliRunner

import mixstudy
from mixstudy.cli import app
from oracles import read_case

RIVER = Path(__file__).parents[2] / "experiments" / "river_simulated.csv"
CASES = Path(__file__).parents[1] / "data" / "cases"
SHORT = ("--sweeps", 2000)
AWKWARD = "=../$x_{1}$ & <b>"


def run(*words):
    return CliRunner().invoke(app, ["fit", *map(str, words)], catch_exceptions=False)


def fitted(*words):
    return json.loads(run(*words, "--json").stdout, parse_constant=pytest.fail)


def save(path, cells):
    path.write_text("".join(f"{cell}\n" for cell in cells))
    return path


def test_json_is_the_python_fits_summary():
    printed = fitted(RIVER, "--log", "--prior", "xue", "--seed", 7, *SHORT)
    fit = mixstudy.fit(pd.read_csv(RIVER)["TDS"], prior="xue", log=True, seed=7, sweeps=2000)
    assert (printed["n"], printed["resolution"], printed["k_known"]) == (191, 0.1, None)
    for name, expected in fit.summary.drop_vars("seconds").items():
        np.testing.assert_array_equal(np.array(printed[name], float), expected, err_msg=name)


def test_the_river_walkthrough_recovers_its_truth():
    printed = fitted(RIVER, "--log", "--prior", "xue", "--k", "1-3")
    assert printed["modal_k"] == 2
    two = pd.DataFrame(printed["components"]).query("k == 2").set_index("parameter")
    for name, truth in {"mean": [4.3823, 5.4006], "weight": [0.2015, 0.7985]}.items():
        assert (two.loc[name, "lower"] < truth).all()
        assert (two.loc[name, "upper"] > truth).all()
    geometric = pd.DataFrame(printed["geometric_means"]).query("k == 2")["geometric_mean"]
    np.testing.assert_allclose(geometric, np.exp(two.loc["mean", "mean"]))
    dic = {known["k_known"]: known["dic"] for known in printed["known_k"]}
    assert dic[1] > dic[2] + 20
    assert dic[2] == fitted(RIVER, "--log", "--prior", "xue", "--k", 2)["dic"]


def test_a_prior_from_a_file(tmp_path):
    file = save(tmp_path / "prior.toml", ['preset = "xue"', "k_max = 5", "mean_sd = 2.5"])
    prior = fitted(RIVER, "--log", "--prior", file, "--k-max", 4, *SHORT)["prior"]
    assert (prior["variance"], prior["k_max"], prior["mean_sd"]) == ("common", 4, 2.5)


def test_the_documented_python_runs(monkeypatch):
    monkeypatch.chdir(RIVER.parents[1])
    section = Path("docs/real-data.md").read_text(encoding="utf-8").split("## From Python")[1]
    names = {}
    exec(section.split("```")[1].removeprefix("python"), names)
    assert names["fit"].modal_k == 2
    for sample in (names["tds"].to_xarray(), names["tds"].tolist()):
        again = mixstudy.fit(sample, prior="xue", log=True)
        assert again.values["dic"] == names["fit"].values["dic"]


def test_censored_cells_are_the_options_censoring(tmp_path):
    values = np.random.default_rng(0).normal(5, 1, 60)
    plain = save(tmp_path / "plain.csv", ["y", *values])
    marked = save(tmp_path / "marked.csv", ["y", *("<4" if v < 4 else v for v in values)])
    by_option, by_cell = fitted(plain, "--censor-below", 4, *SHORT), fitted(marked, *SHORT)
    assert by_option["n_censored_below"] == by_cell["n_censored_below"] == (values < 4).sum() > 0
    assert by_option["dic"] == by_cell["dic"] != fitted(plain, *SHORT)["dic"]


def test_a_heap_and_a_short_chain_are_named(tmp_path):
    values = np.minimum(np.random.default_rng(0).normal(2, 1, 200).round(2), 3)
    file = save(tmp_path / "heap.csv", values)
    text = run(file, "--sweeps", 12, "--burn", 0).stdout
    assert "UNRELIABLE" in text
    assert "rounded to 0.01" in text
    assert "probably a detection limit" in text
    assert "UNRELIABLE" in run(file, "--sweeps", 12, "--burn", 0, "--json").stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--log"], r"row 4: 0 has no logarithm.*--censor-below"),
        (["--k", "3-1"], "--k takes"),
        (["--k", "1-101"], "--k takes"),
        (["--sampler", "gibbs"], "needs --k"),
        (["--sampler", "rjmcmc", "--k", 2], "estimates k"),
        (["--prior", "xu"], "did you mean 'xue'"),
        (["--k-max", 0], "k_max"),
        (["--column", "z"], "no column 'z'; choose from 'y'"),
        (["--censor-below", 9], "constant"),
        (["--resolution", "nan"], "finite"),
        (["--where", "y>1"], "COLUMN=VALUE"),
        (["--where", "y!=1"], "COLUMN=VALUE"),
        (["--groups", 3, "--k", 2], "needs as many components"),
        (["--groups", 2, "--sampler", "exact"], "no draws"),
        (["--encoding", "hex"], "no text encoding"),
        (["--separator", "commas"], "--separator takes"),
    ],
)
def test_bad_input(tmp_path, options, words):
    with pytest.raises(mixstudy.InputError, match=words):
        run(save(tmp_path / "y.csv", ["y", 1.5, "", 0, 2.5]), *options)


def test_the_command_exits_2_and_draws_only_when_asked(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "mixstudy", "fit"]
    absent = subprocess.run([*command, tmp_path / "absent.csv"], capture_output=True, text=True)
    assert (absent.returncode, absent.stdout) == (2, "")
    assert absent.stderr.endswith("absent.csv: no such file\n")
    done = subprocess.run([*command, RIVER, "--k", "2"], capture_output=True, text=True, check=True)
    assert "matplotlib" not in done.stderr
    assert done.stdout.startswith("TDS: n = 191")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    table = pd.read_csv(RIVER).assign(station="=cmd()")
    table[AWKWARD] = table["TDS"][::-1].to_numpy()
    table.loc[3, "TDS"] = np.nan
    table.to_csv(folder / "river.csv", index=False)
    columns = ["--column", "TDS", "--column", AWKWARD, "--keep", "station", "--plug-in"]
    options = ["--log", "--prior", "xue", "--k-max", 2, "--k", "1-2", "--out", folder, *SHORT]
    return folder, fitted(folder / "river.csv", *columns, *options)


def test_every_table_and_figure_is_saved(saved):
    folder, printed = saved
    assert list(printed["columns"]) == ["TDS", AWKWARD]
    assert json.loads((folder / "summary.json").read_text()) == printed
    for column in ("TDS", "x_1_b"):
        assert {file.stem for file in (folder / column / "figures").glob("*.pdf")} == {
            *("histogram", "predictive", "k_posterior", "marginals_k2"),
            *("traces", "classification", "dic_by_k"),
        }
        assert {file.stem for file in (folder / column / "tables").glob("*.tex")} == {
            *("groups", "k_posterior", "components_k2", "mode_and_mle"),
            *("geometric_means", "classes", "dic_by_k"),
        }
    together = pd.read_csv(folder / "tables" / "geometric_means.csv")
    assert together["column"].tolist() == ["TDS", "TDS", f"'{AWKWARD}", f"'{AWKWARD}"]
    assert "$x" not in (folder / "tables" / "geometric_means.tex").read_text().replace(r"\$", "")


def test_classification_follows_the_files_rows(saved):
    folder, printed = saved
    classified = pd.read_csv(folder / "TDS" / "classification.csv")
    lines = (folder / "river.csv").read_text().splitlines()
    assert classified["row"].tolist() == [row for row in range(2, 193) if row != 5]
    assert classified["value"].tolist() == [
        float(lines[row - 1].split(",")[1]) for row in classified["row"]
    ]
    assert set(classified["station"]) == {"'=cmd()"}
    means = pd.DataFrame(printed["columns"]["TDS"]["components"]).groupby("parameter")["mean"]
    weight, mean, variance = (means.get_group(n).to_numpy() for n in ("weight", "mean", "variance"))
    terms = weight * norm.pdf(np.log(classified[["value"]].to_numpy()), mean, np.sqrt(variance))
    expected = terms / terms.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(classified[["p_1", "p_2"]], expected, atol=1e-4)


def test_draws_follow_arvizs_schema(saved):
    folder, printed = saved
    with xr.open_datatree(folder / "TDS" / "draws.nc") as tree:
        deviance = tree["posterior"]["deviance"]
        assert deviance.dims == ("chain", "draw")
        assert float(deviance.mean()) == pytest.approx(printed["columns"]["TDS"]["mean_deviance"])
        assert tree["observed_data"]["y"].size == 190
    with xr.open_datatree(folder / "TDS" / "draws_k2.nc") as tree:
        means = tree["posterior"]["component_mean"]
        assert means.dims == ("chain", "draw", "component")
        assert array_stats.rhat(means.to_numpy(), chain_axis=0, draw_axis=1).max() < 1.05


def test_out_replaces_its_own_files_and_no_others(tmp_path):
    file = save(tmp_path / "y.csv", [1.1, 2.3, 5.2, 5.9])
    exact = (file, "--sampler", "exact", "--out", tmp_path)
    run(file, "--k", 1, "--out", tmp_path, *SHORT)
    with pytest.raises(mixstudy.InputError, match="would be replaced"):
        run(tmp_path / "classification.csv", "--column", "value", "--out", tmp_path)
    mine = save(tmp_path / "figures" / "mine.png", ["mine"])
    with pytest.raises(mixstudy.InputError, match=r"mine\.png is not from an earlier fit"):
        run(*exact)
    mine.rename(tmp_path / "mine.png")
    assert "The posterior of k is exact" in run(*exact).stdout
    assert not list(tmp_path.rglob("draws*"))
    assert (tmp_path / "mine.png").read_text() == "mine\n"


def test_groups_come_first_in_the_original_units(tmp_path):
    options = ["--counts", "count", "--log", "--label", "$Shell$, mm", *SHORT]
    text = run(CASES / "grouped.csv", *options, "--out", tmp_path).stdout
    assert text.startswith("log(shell_mm): n = 150")
    assert text.index("Groups of shell_mm") < text.index("Components of")
    small, large = json.loads((tmp_path / "summary.json").read_text())["groups"]
    assert 13 < small["cut_lower"] < small["cut"] < small["cut_upper"] < 17
    assert small["share_lower"] < 62 / 150 < small["share_upper"]
    assert large["cut"] is None
    classified = pd.read_csv(tmp_path / "classification.csv")
    assert classified["count"].tolist() == pd.read_csv(CASES / "grouped.csv")["count"].tolist()
    assert (classified["group"] == 1 + (classified["value"] > small["cut"])).all()


def test_one_group_is_said_to_be_one():
    text = run(CASES / "one_group.csv", "--groups", 9, *SHORT).stdout
    assert "There is one group" in text
    assert "--groups 9 is set aside" in text
    assert ["weight", "1", "1", "0", "1", "1", "1"] in [line.split() for line in text.splitlines()]


def test_a_k_that_is_far_too_small_is_named():
    file = (CASES / "grouped.csv", "--counts", "count", *SHORT)
    assert "k = 1 fits far worse than a larger k" in run(*file, "--k", 1).stdout
    assert "far worse" not in run(*file, "--k", 2).stdout


def test_classification_is_by_default_the_mean_over_the_draws(tmp_path):
    file = CASES / "phantom_class.csv"
    text = run(file, "--censor-above", 60, "--k-max", 3, "--out", tmp_path, *SHORT).stdout
    fit = mixstudy.fit(read_case("phantom_class"), censor_above=60, prior={"k_max": 3}, sweeps=2000)
    classified = pd.read_csv(tmp_path / "classification.csv")
    np.testing.assert_allclose(classified.filter(regex=r"^p_\d"), fit.classify(), atol=1e-12)
    assert "The largest k allowed, 3, has probability" in text
    assert re.search(r"DIC [\d.]+ \(<?[\d.]+\), WAIC [\d.]+ \(", text)


def test_where_and_missing():
    assert fitted(CASES / "long_format.csv", "--where", "analyte=turbidity", *SHORT)["n"] == 20
    assert fitted(CASES / "sentinel_few.csv", "--missing", -999, *SHORT)["n"] == 57


def total_variation(first, second):
    return np.abs(np.subtract(first, second)).sum() / 2


def test_two_values(tmp_path):
    file = save(tmp_path / "two.csv", [1.3, 2.9])
    sampled, exact = fitted(file), fitted(file, "--sampler", "exact")
    assert total_variation(sampled["p_k"], exact["p_k"]) < 0.06
    assert "says little about k" in run(file, "--sampler", "exact").stdout


def test_a_far_outlier_gets_a_component_and_leaves_the_rest_alone(tmp_path):
    bulk = np.random.default_rng(0).normal(size=100)
    printed = fitted(save(tmp_path / "outlier.csv", [*bulk, 1e6]))
    assert (printed["status"], printed["modal_k"]) == (1, 2)
    two = pd.DataFrame(printed["components"]).query("k == 2").set_index("parameter")["median"]
    assert two["mean"].tolist() == [pytest.approx(bulk.mean(), abs=0.02), pytest.approx(1e6, abs=1)]
    assert two["sd"].iloc[0] == pytest.approx(bulk.std(), rel=0.03)


@pytest.mark.parametrize(("name", "column"), [("stamps", "thickness_mm"), ("faithful", "waiting")])
def test_rounded_samples_are_stable(shared, name, column):
    file = shared / "data" / f"{name}.csv"
    first, second = (fitted(file, "--column", column, "--seed", seed) for seed in (1, 2))
    assert first["status"] == second["status"] == 1
    assert abs(first["dic"] - second["dic"]) < 1
    assert total_variation(first["p_k"], second["p_k"]) < 0.08


@pytest.mark.parametrize("name", ["enzyme", "acidity"])
def test_defaults_match_the_reference(shared, name):
    reference = pd.read_csv(shared / "reference" / "posterior_k.csv").query(
        "dataset == @name and prior == 'richardson-green' and source == 'nmix'"
    )
    expected = reference.set_index("k")["p_k"].reindex(range(1, 31), fill_value=0)
    assert total_variation(fitted(shared / "data" / f"{name}.csv")["p_k"], expected) < 0.03


def test_antibody_levels(shared):
    file = (shared / "data" / "as-saved" / "SSCMV_C.xpt", "--column", "SSCMVOD")
    first, second = (fitted(*file, "--seed", seed) for seed in (1, 2))
    assert abs(first["dic"] - second["dic"]) < 3
    assert "409 values equal the largest value, 3.001" in " ".join(first["notes"])
    censored = fitted(*file, "--censor-above", 3.0)
    table = pd.read_csv(shared / "data" / "cmv_nhanes_2003_2004.csv").query("SSCMV < 3")
    (negative, positive), labelled = censored["groups"], table["SSCMV"] == 1
    assert ((table["SSCMVOD"] > negative["cut"]) == labelled).mean() >= 0.97
    assert positive["share"] == pytest.approx(labelled.mean(), abs=0.02)
    assert censored["n_censored_above"] == 409
    # The heap is one step of 0.001 wide.
    assert pd.DataFrame(censored["components"]).query("parameter == 'sd'")["lower"].min() > 0.005
