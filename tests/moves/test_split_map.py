import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mixstudy.model.components.scalar.split_map import jacobian, merge, split
from mixstudy.model.mixture import Component

parents = st.tuples(st.floats(0.05, 1), st.floats(-3, 3), st.floats(0.1, 4))
shapes = st.tuples(st.floats(0.05, 0.95), st.floats(0.05, 1.5), st.floats(-0.4, 0.4))


@given(parents, shapes, st.booleans())
def test_merge_undoes_split_and_the_jacobian_is_the_maps_own(parent, shape, common):
    shape = (*shape[:2], 0.0) if common else shape
    halves = split.py_func(parent, shape, common)
    assume(min(half.variance for half in halves) > 0)
    np.testing.assert_allclose(merge.py_func(*halves, common), (parent, shape), atol=1e-9)

    def mapped(point):
        return np.ravel(split.py_func(point[:3], point[3:], common))

    point, free = np.array([*parent, *shape]), [0, 1, 3, 4] if common else list(range(6))
    slopes = np.array(
        [(mapped(point + step) - mapped(point - step)) / 2e-6 for step in 1e-6 * np.eye(6)]
    )
    volume = abs(np.linalg.det(slopes[np.ix_(free, free)]))
    assert parent[0] * jacobian.py_func(Component(*parent), common) == pytest.approx(
        volume, rel=1e-5
    )
