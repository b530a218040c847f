"""EM on vectors. Its optima for each kind of covariance are checked by `validate`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_iris
from typer.testing import CliRunner

import mixstudy
from mixstudy import InputError
from mixstudy.cli import app
from study_kit import run, small_spec

IRIS = load_iris().data


def clusters(n, d, seed=1):
    rng = np.random.default_rng(seed)
    labels = rng.integers(d, size=n)
    return rng.normal(size=(n, d)) + np.sqrt(8) * np.eye(d)[labels]


def estimate(fit):
    return [part[0, 0] for part in fit.posterior.draws[1:]]


@pytest.mark.parametrize("resolution", [0, None])
def test_iris_reaches_mclusts_bic(resolution):
    for seed in range(5):
        fit = mixstudy.fit(IRIS, "em", seed=seed, resolution=resolution)
        assert (fit.modal_k, fit.problems) == (2, ())
        assert fit.values["bic"][:3] == pytest.approx([829.978, 574.018, 580.840], abs=0.005)
        assert fit.values["bic"][3] < 630.601


def test_old_faithful_reaches_mclusts_bic(shared):
    y = pd.read_csv(shared / "data" / "faithful.csv")
    for seed in range(5):
        separate, common = (
            mixstudy.fit(y, "em", seed=seed, resolution=0, prior={"variance": variance})
            for variance in ("separate", "common")
        )
        assert (separate.values["bic"][:4] < [2607.625, 2322.194, 2349.697, 2351.494]).all()
        assert common.values["bic"][2] < 2314.317
        assert (separate.modal_k, common.modal_k) == (2, 3)


@pytest.mark.parametrize("variance", ["separate", "common"])
@pytest.mark.parametrize("kind", ["full", "diagonal", "spherical"])
def test_each_kind_finds_four_clusters(kind, variance):
    fit = mixstudy.fit(clusters(1500, 4), "em", prior={"covariance": kind, "variance": variance})
    covariances = estimate(fit)[2]
    assert (fit.modal_k, fit.problems) == (4, ())
    assert np.allclose(covariances, covariances[0]) == (variance == "common")
    assert np.allclose(covariances, covariances * np.eye(4)) == (kind != "full")
    assert np.allclose(covariances, covariances[:, :1, :1] * np.eye(4)) == (kind == "spherical")


@pytest.mark.parametrize("matrix", [np.diag([1e-8, 1e8]), np.array([[1, 1], [1, 1.0001]])])
def test_a_linear_map_changes_bic_by_its_determinant_alone(matrix):
    y = clusters(400, 2)
    plain, mapped = (mixstudy.fit(x, "em", 2).values["bic"][1] for x in (y, y @ matrix))
    assert mapped - plain == pytest.approx(800 * np.linalg.slogdet(matrix)[1], abs=0.2)


def test_the_rounding_is_taken_out_of_the_covariances():
    y = clusters(500, 2).round()
    fit = mixstudy.fit(y, "em", 1, resolution=1)
    recorded = np.cov(y.T, bias=True)
    np.testing.assert_allclose(estimate(fit)[2][0], recorded - np.eye(2) / 12, atol=1e-5)
    deviance = -2 * stats.multivariate_normal.logpdf(y, y.mean(axis=0), recorded).sum()
    assert fit.values["mean_deviance"] == pytest.approx(deviance, abs=0.01)
    assert float(fit.mle()["deviance"]) == pytest.approx(deviance, abs=0.01)


LINE = np.linspace(5, 9, 30)[:, None] * [1, 2]


@pytest.mark.parametrize(
    ("y", "resolution"),
    [
        (np.vstack([clusters(200, 2), LINE]), 0),
        (np.vstack([clusters(200, 2), 30 + clusters(5, 2) / 100]), 0),
        (np.vstack([clusters(200, 2).round(), [[9, 9], [10, 9], [9, 10]], [[9, 9]] * 40]), 1),
    ],
    ids=["flat", "light", "narrower than its rounding"],
)
def test_a_collapsed_component_never_wins(y, resolution):
    for seed in range(3):
        weight, _, covariances = estimate(mixstudy.fit(y, "em", seed=seed, resolution=resolution))
        assert weight.min() * len(y) > 5.999
        assert np.linalg.eigvalsh(covariances).min() > 1e-3


def test_too_few_rows_for_a_k_are_refused():
    with pytest.raises(InputError, match="9 observations for each component, so 27"):
        mixstudy.fit(clusters(26, 5), "em", 3)


def test_a_study_of_vectors_stores_it(tmp_path):
    spec = small_spec(replicates=2, methods={"em": {"sampler": "em"}})
    spec["design"] = {"n": 300, "means": [[0, 0], [6, 3]]}
    cube = run(spec, tmp_path).compute()
    assert (cube.status == 1).all()
    assert (cube.bic.idxmin("k") == 2).all()
    assert abs(cube.component_mean - cube.true_mean).max() < 0.4


def test_the_joint_command_shows_criteria_and_no_interval(tmp_path):
    pd.DataFrame(IRIS[:, 2:], columns=["length", "width"]).to_csv(file := tmp_path / "iris.csv")
    words = f"--joint --column length --column width --sampler em --out {tmp_path / 'out'}"
    text = (
        CliRunner().invoke(app, ["fit", str(file), *words.split()], catch_exceptions=False).stdout
    )
    assert f"BIC chooses k = {mixstudy.fit(IRIS[:, 2:], 'em').modal_k}." in text
    assert not any(word in text for word in ("2.5%", "Posterior", "DIC", "nan"))
    assert (tmp_path / "out" / "figures" / "bic_by_k.png").exists()
