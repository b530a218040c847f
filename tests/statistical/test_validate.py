"""`mixstudy validate` passes, and planted errors make it fail."""

import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import mixstudy
from mixstudy.cli import app
from mixstudy.methods import job
from mixstudy.model import standard_prior
from mixstudy.model.data import WIDTH, pack
from mixstudy.model.standard_prior import standardize_prior
from mixstudy.model.weights import fill_weight_prior
from mixstudy.validation import suite


def test_the_quick_form_passes_and_draws_its_plots(tmp_path):
    result = CliRunner().invoke(app, ["validate", "--quick", "--out", str(tmp_path)])
    assert result.exit_code == 0, result.output
    assert re.search(r"\b([2-9]\d\d) of \1 checks passed", result.output)
    assert (tmp_path / "ranks.png").stat().st_size > 10_000


def failures(*methods):
    return {v.check for v in suite.validate(1, suite.QUICK_EFFORT, methods) if not v.passed}


def without_the_factorial(prior, units):
    prior.log_set_weight[:7] -= [math.lgamma(k + 1) for k in range(7)]


def with_a_ratio_that_has_units(prior, units):
    prior.log_constant[:7] += 0.1 * np.arange(7) * math.log(units.scale)


def with_a_wrong_shape(prior, units):
    prior.precision_shape += 0.5


@pytest.mark.parametrize(
    ("spoil", "method", "caught_by"),
    [
        (without_the_factorial, "rjmcmc", {"prior", "exact", "calibration"}),
        (with_a_ratio_that_has_units, "rjmcmc", {"units"}),
        (with_a_wrong_shape, "gibbs", {"prior"}),
        (with_a_wrong_shape, "fu-wang", {"prior"}),
    ],
)
def test_a_wrong_target_is_caught(monkeypatch, spoil, method, caught_by):
    def spoilt(prior, observations, units, known_k):
        standard = standardize_prior(prior, observations, units, known_k)
        spoil(standard, units)
        return standard

    monkeypatch.setattr(job, "standardize_prior", spoilt)
    assert failures(method) >= caught_by


def as_a_finite_dirichlet(prior):
    each = prior.mean_concentration / prior.k_max
    return {"weight_prior": "sparse", "weight_concentration": each}


def as_a_process(prior):
    total = prior.mean_concentration * prior.k_max
    return {"weight_prior": "dirichlet-process", "weight_concentration": total}


def as_static(prior):
    return {"weight_prior": "static"}


def with_a_jacobian_too_many(prior):
    law = prior.weight_concentration
    return {"weight_concentration": law.model_copy(update={"shape": law.shape + 1})}


@pytest.mark.parametrize(
    ("spoil", "pair"),
    [
        (as_a_finite_dirichlet, "rjmcmc: dirichlet-process"),
        (as_a_process, "rjmcmc: sparse"),
        (as_static, "telescoping: dynamic"),
        (with_a_jacobian_too_many, "rjmcmc: static"),
    ],
)
def test_a_wrong_prior_on_the_weights_is_caught(monkeypatch, spoil, pair):
    def spoilt(job, known_k):
        """The search and `exact` ask for the guiding prior, which stays right."""
        prior = job.prior.model_copy(update=spoil(job.prior))
        return standardize_prior(prior, job.observations, job.units, known_k)

    monkeypatch.setattr(job.Job, "standard_prior", spoilt)
    assert failures(pair) >= {"prior", "exact"}


def test_rounding_that_is_ignored_is_caught(monkeypatch):
    def narrowed(observations, units):
        data, lane = pack(observations, units)
        data.fields[WIDTH] /= 100
        return data, lane

    monkeypatch.setattr(job, "pack", narrowed)
    assert failures("gibbs") == {"calibration"}


def test_a_failure_makes_the_command_exit_non_zero(monkeypatch, tmp_path):
    def with_too_many_values(target, prior, n, known_k):
        fill_weight_prior(target, prior, n + 3, known_k)

    validate = suite.validate
    monkeypatch.setattr(standard_prior, "fill_weight_prior", with_too_many_values)
    monkeypatch.setattr(suite, "validate", lambda *given: validate(*given, ["telescoping"]))
    result = CliRunner().invoke(app, ["validate", "--quick", "--out", str(tmp_path)])
    assert result.exit_code == 1
    assert "FAILED" in result.output


VECTOR = "model/components/vector/"
PLANTED = {
    "rjmcmc, split/merge only": (
        "moves/split_merge.py",
        "math.log(share * pick * k)",
        "math.log(pick * k)",
    ),
    # As first printed by Richardson and Green, and corrected by them in 1998.
    "rjmcmc, birth/death only": (
        "moves/birth_death.py",
        "(k - 1) * math.log1p(-share)",
        "k * math.log1p(-share)",
    ),
    "leap": ("moves/leap.py", "if mode == source and not is_in_order:", "if mode == source - 99:"),
    "birth at a site": (
        "moves/newborn.py",
        "math.log(odds) + log_variance_jac",
        "math.log(odds) + 0 * log_variance_jac",
    ),
    "exchange": ("moves/explore.py", "(chain.random, 3)", "(chain.random, 6)"),
    "rjmcmc: a spike": ("moves/lone.py", "lane_sum(total) / lane_sum(lanes)", "lane_sum(total)"),
    "glide": (
        "methods/glide/__init__.py",
        "< log_ratio + log_likelihood(chain.data, mixture)",
        "< 0",
    ),
    "trajectory": (
        "methods/glide/trajectory.py",
        "total += flight.tether[at] *",
        "total += 0 * flight.tether[at] *",
    ),
    "gibbs: full": (VECTOR + "conditionals.py", "shape - (form.d - 1 - row) / 2", "shape"),
    "split: diagonal": (VECTOR + "split.py", "(1 + (prior.block + 1) * ", "(1 + prior.block * "),
    "gibbs: spherical": (VECTOR + "conditionals.py", "0.5 / prior.share", "0.5 / prior.share**2"),
}
FIRST_CHECKS = """
import sys
from mixstudy.validation.suite import CHECKS_OF, validate

for given in sys.argv[1:]:
    name, _, case = (given, "", "") if given in CHECKS_OF else given.partition(": ")
    print(next(verdict for verdict in validate(1, 1, [name]) if case in verdict.case).passed)
"""
GROUPS = {"jumps": slice(2), "modes": slice(2, 5), "lone, test": slice(5, 7), "tether": slice(7, 8)}
GROUPS |= {"vectors": slice(8, 11)}


@pytest.mark.parametrize("names", [list(PLANTED)[part] for part in GROUPS.values()], ids=GROUPS)
def test_an_error_planted_in_each_move_is_caught(tmp_path, names):
    """No check here uses the code in which another's error lies."""
    copy = shutil.copytree(Path(mixstudy.__file__).parent, tmp_path / "mixstudy")
    for file, right, wrong in map(PLANTED.get, names):
        source = (copy / file).read_text()
        assert source.count(right) == 1
        (copy / file).write_text(source.replace(right, wrong))
    environment = os.environ | {"MIXSTUDY_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-c", FIRST_CHECKS, *names]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed.split() == ["False"] * len(names)
