"""`summary` and `report` on a real run, and the code in their documentation."""

import io
import re
import shutil
import tomllib
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.image import imread
from typer.testing import CliRunner

import mixstudy
from analysis.synthetic import AWKWARD
from mixstudy.cli import app
from mixstudy.methods.settings import RjmcmcSettings
from mixstudy_analysis.report import figures

ROOT = Path(__file__).parents[2]
SHORT = {"burn": 100, "sweeps": 300}
SPEC = {
    "name": "quickstart",
    "seed": 1,
    "replicates": 3,
    "design": {"n": [100], "means": {AWKWARD[2]: [0, 6], AWKWARD[3]: [0, 5, 10]}},
    "priors": {AWKWARD[0]: {"k_max": 6}},
    "methods": {
        "known_k": {"sampler": "gibbs", **SHORT},
        "rjmcmc": {"sampler": "rjmcmc", **SHORT},
        AWKWARD[1]: {"sampler": "gibbs", "k": [2, 3], "replicates": 2, **SHORT},
    },
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analysis") / "quickstart"
    mixstudy.run(SPEC, out=folder, workers=1)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "results" / "quickstart")


def output_of(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_summary_prints_the_cubes_numbers_in_each_form(folder):
    cube = mixstudy.load(folder)
    dic = cube["dic"].sel({"means": "../x", "estimator": "rjmcmc"}).values.ravel()
    where = "means == '../x' and method == 'rjmcmc'"
    table = pd.read_csv(io.StringIO(output_of("summary", folder, "--csv")))
    assert set(table["means"]) == {"'=1+1", "../x"}
    assert table.query(f"{where} and measure == 'dic'").estimate.item() == pytest.approx(dic.mean())
    assert set(table.query("measure == 'dic_accuracy'").method) == {"$x$"}
    long = pd.read_csv(io.StringIO(output_of("summary", folder, "--long")))
    assert list(long.query(f"{where} and estimand == 'dic'").estimate) == pytest.approx(dic)
    assert re.search(r"\.\./x +rjmcmc +3 +\d +0 +0\n", output_of("summary", folder))


def test_plain_xarray_gives_the_same_summary(folder):
    tables = [
        mixstudy.summarize(cube).astype(str).sort_values(["means", "method", "measure"])
        for cube in (mixstudy.load(folder), xr.open_zarr(folder / "cube.zarr"))
    ]
    assert tables[0].to_numpy().tolist() == tables[1].to_numpy().tolist()


def test_report_replays_a_sample_and_writes_only_in_its_folder(folder, tmp_path):
    before = set(tmp_path.rglob("*"))
    page = folder / "report" / "index.html"
    assert str(page) in output_of("report", folder)
    assert all(path.is_relative_to(page.parent) for path in set(tmp_path.rglob("*")) - before)
    html = page.read_text("utf-8")
    assert all(escape(label) in html for label in AWKWARD)
    assert "unfinished" not in html
    behind = pd.read_csv(page.parent / "figures" / "predictive.csv")
    assert set(behind.query("series == 'predictive'").method) == {"known_k", "rjmcmc"}


def test_report_is_made_when_replay_is_refused(folder, monkeypatch):
    monkeypatch.setattr(RjmcmcSettings, "version", RjmcmcSettings.version + 1)
    output_of("report", folder)
    assert "replay is refused" in (folder / "report" / "index.html").read_text("utf-8")
    assert (folder / "report" / "figures" / "k_accuracy.pdf").exists()
    assert not (folder / "report" / "figures" / "predictive.pdf").exists()


def test_one_command_gives_a_journals_figures(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "KINDS", {"k_accuracy": figures.KINDS["k_accuracy"]})
    options = ["--select", "means==1+1", "--select", "method=rjmcmc, known_k", "--grey"]
    options += ["--width", 84, "--label", "rjmcmc=Reversible jump", "--out", tmp_path / "paper"]
    output_of("report", folder, *options)
    for name in ("predictive", "k_accuracy"):
        pixels = imread(tmp_path / "paper" / "figures" / f"{name}.png")[..., :3]
        assert pixels.shape[1] == int(84 / 25.4 * 200)
        assert np.ptp(pixels, axis=-1).max() == 0
    table = pd.read_csv(tmp_path / "paper" / "summary.csv")
    assert (set(table["means"]), set(table["method"])) == ({"'=1+1"}, {"rjmcmc", "known_k"})
    assert "Reversible jump" in (tmp_path / "paper" / "tables" / "dic_by_method.tex").read_text()


def test_summary_prints_one_measure_against_a_baseline(folder):
    text = output_of("summary", folder, "--measure", "dic", "--baseline", "known_k")
    assert re.search(r"minus known_k.*\nmeans .*rjmcmc", text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--select", "means"], "takes FACTOR=A,B"),
        (["--select", "n=7"], "no n '7'; choose from 100"),
        (["--select", "size=7"], "unknown factor 'size'"),
        (["--width", "3.3"], "millimetres"),
        (["--baseline", "best"], "unknown method 'best'"),
    ],
)
def test_a_bad_option_is_named_and_writes_nothing(folder, options, message):
    with pytest.raises(mixstudy.InputError, match=message):
        output_of("report", folder, *options)
    assert not (folder / "report").exists()


def test_a_bug_in_the_analysis_is_not_reported_as_bad_input(folder, monkeypatch):
    monkeypatch.setattr("mixstudy_analysis.summary.tally", lambda *_: int("a bug"))
    with pytest.raises(ValueError, match="a bug") as raised:
        output_of("summary", folder)
    assert not isinstance(raised.value, mixstudy.InputError)


def test_a_report_that_cannot_be_written_is_bad_input(folder):
    (folder / "report").touch()
    with pytest.raises(mixstudy.InputError, match="cannot write the report"):
        output_of("report", folder)


def test_the_documented_code_runs(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "analysis.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert {path.name for path in tmp_path.glob("*.p*")} == {"accuracy.pdf", "predictive.png"}


@pytest.mark.parametrize(
    "spec", sorted(ROOT.glob("experiments/*.toml")), ids=lambda path: path.stem
)
def test_each_shipped_spec_is_valid_and_named_after_its_file(spec):
    assert mixstudy.Study(**tomllib.loads(spec.read_text("utf-8"))).name == spec.stem
