import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mixstudy import InputError
from mixstudy.model.observations import observe


@given(
    step=st.sampled_from([1e-7, 0.001, 0.02, 0.25, 0.5, 1, 5, 1000]),
    offset=st.sampled_from([0, -40, 10**7]),
    multiples=st.sets(st.integers(2, 3000), min_size=8, max_size=40),
)
def test_a_decimal_grid_is_found_wherever_it_lies(step, offset, multiples):
    values = (np.array([0, 0, 1, *multiples]) + offset) * step
    assert observe(values).resolution == pytest.approx(step, rel=1e-9)


def test_values_without_ties_or_off_any_grid_are_exact():
    assert observe([1.0, 2.0, 4.0]).resolution == 0
    assert observe([np.pi, np.pi, np.e, 2**0.5]).resolution == 0
    assert observe([0.1 + 0.2, 0.3, 0.7]).resolution == 0.1


def test_single_precision_values_keep_their_decimal_grid():
    assert observe(np.array([0.13, 0.13, 0.14, 0.52], np.float32)).resolution == 0.01


def test_the_resolution_is_found_before_the_logarithm():
    observations = observe([1, 1, 2, 10], log=True)
    np.testing.assert_allclose(np.exp(observations.lower), [0.5, 0.5, 1.5, 9.5])
    np.testing.assert_allclose(np.exp(observations.upper), [1.5, 1.5, 2.5, 10.5])
    assert "rounded to 1" in observations.notes[0]


def test_ties_taken_as_exact_are_noted():
    assert "may then be improper" in observe([1, 1, 2], 0).notes[0]


def test_values_at_or_past_a_limit_are_censored_there():
    observations = observe([-5, 0, 1.5, 3, 7], 0, censor_below=0, censor_above=3)
    assert observations.values.tolist() == [0, 0, 1.5, 3, 3]
    assert observations.lower.tolist() == [-np.inf, -np.inf, 1.5, 3, 3]
    assert observations.upper.tolist() == [0, 0, 1.5, np.inf, np.inf]


@given(low=st.floats(-2, -0.6), high=st.floats(0.6, 2), step=st.sampled_from([0.1, 0.25, 0.5]))
def test_every_true_value_lies_in_its_interval_and_intervals_do_not_overlap(low, high, step):
    true = np.linspace(-3, 3, 1999)
    recorded = np.where(
        true <= low, low, np.where(true >= high, high, np.round(true / step) * step)
    )
    observations = observe(recorded, step, low, high)
    assert (observations.lower - 1e-5 <= true).all()
    assert (true <= observations.upper + 1e-5).all()
    intervals = np.unique(np.stack([observations.lower, observations.upper], 1), axis=0)
    np.testing.assert_allclose(intervals[1:, 0], intervals[:-1, 1], atol=1e-5)


def test_a_heap_at_an_end_is_named_unless_it_is_censored():
    y = [*np.arange(150) / 50, *[3.001] * 20]
    assert any("20 values equal the largest value, 3.001" in note for note in observe(y).notes)
    assert observe(y, censor_above=3).notes == ()


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([2, 2, 2], {}, "constant: every value is 2"),
        ([1, np.nan, 3], {}, "value 2 of the sample is nan"),
        ([1, 2, np.inf], {}, "value 3 of the sample is inf"),
        ([1], {}, "2 to 1,000,000 values, not 1"),
        ([], {}, "not 0"),
        (np.zeros(1_000_001), {}, "not 1,000,001"),
        (np.ones((2, 2, 2)), {}, r"shape is \(2, 2, 2\)"),
        ([[1, 2], [3]], {}, "nested"),
        (["1", "x"], {}, "not a number"),
        ([1, None, 3], {}, "value 2 of the sample is not a number"),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), {}, "masked"),
        ([1, 1e200], {}, "change the sample's units"),
        ([1, 0, 3], {"log": True}, "value 2 of the sample is 0, which has no logarithm"),
        ([1, 2], {"resolution": -1}, "must not be negative"),
        ([1, 2], {"resolution": 1e40}, "far wider"),
        ([1e15, 1e15 + 0.125], {"log": True, "resolution": 0}, "constant"),
        ([1, 2], {"censor_above": "3"}, "finite number"),
        ([1, 2], {"censor_below": 3, "censor_above": 0}, "must be less than"),
        ([1, 2], {"censored": [True, False]}, "-1, 0 or 1"),
    ],
)
def test_bad_samples_are_refused_with_their_cause(values, options, message):
    with pytest.raises(InputError, match=message):
        observe(values, **options)
