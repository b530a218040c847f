"""Normal components for numbers, which may be rounded or censored."""

# ruff: noqa: F401

from mixstudy.model.components.scalar.birth import draw_anywhere, log_density_anywhere
from mixstudy.model.components.scalar.conditionals import update_components
from mixstudy.model.components.scalar.coordinates import (
    fill_slopes,
    from_point,
    log_variance_jacobian,
    to_point,
)
from mixstudy.model.components.scalar.density import log2_term
from mixstudy.model.components.scalar.moments import (
    add_members,
    add_shares,
    allocate_intervals,
    copy_moments,
    moment_count,
    sum_moments,
)
from mixstudy.model.components.scalar.prior import log_component_term, log_shared_term, standardize
from mixstudy.model.components.scalar.split import draw_halves, join_halves, likeness
from mixstudy.model.components.scalar.state import (
    copy_component,
    is_within,
    new_mixture,
    prepare,
    put,
    put_from_table,
    put_round,
    write_to_table,
)
