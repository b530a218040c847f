"""The analysis imports nothing of the harness, so each states these for itself."""

from typing import get_args

from mixstudy.fitting.result import _NOTABLE_AT_LIMIT
from mixstudy.metrics.labels import PARAMETERS
from mixstudy.model.prior import Prior
from mixstudy.variables import Status
from mixstudy_analysis import export, layout, limit, measures, methods


def test_a_fit_and_a_study_warn_of_k_max_at_the_same_mass():
    assert limit.NOTABLE_MASS == _NOTABLE_AT_LIMIT


def test_statuses_and_parameters_have_the_same_names():
    for flag in Status:
        assert getattr(layout, flag.name) == flag
        assert export.STATUS_WORDS[flag] == flag.name.lower().replace("_", " ")
    assert measures.PARAMETERS == PARAMETERS


def test_the_same_priors_have_a_k():
    kinds = get_args(Prior.model_fields["weight_prior"].annotation)
    assert "sparse" in kinds
    for given in ({"weight_prior": kind} for kind in kinds):
        assert methods.has_k(given) == Prior.model_validate(given).has_k
