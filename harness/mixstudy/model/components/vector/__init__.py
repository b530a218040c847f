"""Normal components for vectors, with full, diagonal or spherical covariances."""

# ruff: noqa: F401

from mixstudy.model.components.vector.birth import draw_anywhere, log_density_anywhere
from mixstudy.model.components.vector.conditionals import update_components
from mixstudy.model.components.vector.coordinates import (
    fill_slopes,
    from_point,
    log_variance_jacobian,
    to_point,
)
from mixstudy.model.components.vector.density import log2_term
from mixstudy.model.components.vector.moments import (
    add_members,
    add_shares,
    allocate_intervals,
    copy_moments,
    moment_count,
    sum_moments,
)
from mixstudy.model.components.vector.prior import log_component_term, log_shared_term, standardize
from mixstudy.model.components.vector.split import draw_halves, join_halves, likeness
from mixstudy.model.components.vector.state import (
    copy_component,
    is_within,
    new_mixture,
    prepare,
    put,
    put_from_table,
    put_round,
    write_to_table,
)
