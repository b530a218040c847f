"""All that chains, jumps and measures ask of a family of components.

A family is a package that has each function below, in the module that is named above it; and for
Python, `state.new_mixture` and `prior.standardize`. Compiled code gets the one that suits the
mixture or the prior that it passes.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from mixstudy.numerics.jit import Function, by_axes

if TYPE_CHECKING:
    from mixstudy.model.allocation import Allocation
    from mixstudy.model.data import Data
    from mixstudy.model.mixture import Component, Mixture
    from mixstudy.model.standard_prior import StandardPrior
    from mixstudy.model.table import MixtureTable
    from mixstudy.model.units import Units
    from mixstudy.numerics.arrays import Floats, Singles
    from mixstudy.numerics.lanes import Lanes
    from mixstudy.numerics.variates import Random

# By the number of axes of one observation.
FAMILIES = ("scalar", "vector")


def _module(axes: int, name: str) -> ModuleType:
    return import_module(f"{__name__}.{FAMILIES[axes]}.{name}")


def family_module(units: Units, name: str) -> ModuleType:
    return _module(np.ndim(units.center), name)


def new_mixture(units: Units, prior: StandardPrior | None = None) -> Mixture:
    """With a prior, it can hold only what that allows, and may be faster for it."""
    return cast("Mixture", family_module(units, "state").new_mixture(units, prior))


def by_family(*versions: Function) -> Function:
    """One function for compiled code, from a version for each of FAMILIES."""
    return cast(Function, by_axes("family", versions.__getitem__))


def _asked_of(module: str) -> Callable[[Function], Function]:
    def resolve(declaration: Function) -> Function:
        name = declaration.__name__
        return cast(Function, by_axes("family", lambda axes: getattr(_module(axes, module), name)))

    return resolve


# mypy: disable-error-code="empty-body"

# One component.


@_asked_of("state")
def put(mixture: Mixture, j: int, component: Component) -> None:
    """Hold it at j, so that its prior density can be taken."""


@_asked_of("state")
def is_within(mixture: Mixture, j: int) -> bool:
    """Whether what was put at j is a component, within the bounds that draws are held to."""


@_asked_of("state")
def prepare(mixture: Mixture, j: int) -> None:
    """Bring what was put at j within bounds, ready for the likelihood."""


@_asked_of("state")
def copy_component(source: Mixture, j: int, target: Mixture, to: int) -> None: ...


@_asked_of("state")
def put_round(mixture: Mixture, j: int, weight: float, center: Floats, variance: float) -> None:
    """With the same variance in every direction."""


@_asked_of("state")
def put_from_table(
    mixture: Mixture, j: int, table: MixtureTable, row: int, component: int, units: Units
) -> None: ...


@_asked_of("state")
def write_to_table(mixture: Mixture, j: int, table: MixtureTable, row: int, units: Units) -> None:
    """Its mean and variance."""


@_asked_of("coordinates")
def from_point(
    prior: StandardPrior, mixture: Mixture, point: Floats, k: int, j: int
) -> tuple[Any, Any]:
    """The mean and variance of a point's component j; see points.py."""


@_asked_of("coordinates")
def to_point(
    prior: StandardPrior, mixture: Mixture, component: Component, point: Floats, k: int, j: int
) -> None: ...


@_asked_of("coordinates")
def log_variance_jacobian(prior: StandardPrior, point: Floats, k: int, j: int) -> float:
    """From a point's coordinates to component j's variance."""


@_asked_of("coordinates")
def fill_slopes(
    prior: StandardPrior,
    mixture: Mixture,
    sums: Allocation,
    gradient: Floats,
    stiffness: Floats,
    unit: Floats,
) -> None:
    """For a point's means and variances, from the expected statistics: the log posterior's
    gradient; its curvature if the allocation were known; and the size of a large step."""


# Its density, and its sufficient statistics.


@_asked_of("density")
def log2_term(data: Data, block: int, mixture: Mixture, j: int, is_exact: bool) -> Lanes:
    """log2(weight_j * f_j(y)), for a block of exact values or of intervals."""


@_asked_of("moments")
def moment_count(mixture: Mixture) -> int: ...


@_asked_of("moments")
def add_members(
    data: Data, block: int, mixture: Mixture, j: int, allocation: Allocation, is_member: Lanes
) -> None:
    """Add these exact values to the lanes' moments."""


@_asked_of("moments")
def allocate_intervals(
    data: Data, block: int, mixture: Mixture, rows: Singles, allocation: Allocation, random: Random
) -> None:
    """Draw a component and a true value for each interval, and add them to the lanes' moments."""


@_asked_of("moments")
def add_shares(
    data: Data,
    block: int,
    mixture: Mixture,
    j: int,
    allocation: Allocation,
    share: Lanes,
    is_exact: bool,
) -> None:
    """Add each observation's expected moments, this many times."""


@_asked_of("moments")
def sum_moments(mixture: Mixture, allocation: Allocation, j: int) -> None:
    """From the lanes' moments to `deviation` and `square`."""


@_asked_of("moments")
def copy_moments(mixture: Mixture, allocation: Allocation, j: int, to: int, times: float) -> None:
    """`deviation` and `square`."""


# Its prior and its conditional draws.


@_asked_of("prior")
def log_component_term(prior: StandardPrior, mixture: Mixture, j: int) -> float:
    """What component j alone adds to the log prior density."""


@_asked_of("prior")
def log_shared_term(prior: StandardPrior, mixture: Mixture, k: int, is_proposal: bool) -> float:
    """The rest of it: for the k present components, or the k that a jump keeps and adds."""


@_asked_of("conditionals")
def update_components(
    prior: StandardPrior, mixture: Mixture, allocation: Allocation, random: Random
) -> None:
    """Put a draw from the full conditionals, and move the statistics to the new means.

    Empty components are integrated out, then drawn afresh.
    """


# Its births and splits.


@_asked_of("birth")
def draw_anywhere(
    prior: StandardPrior, mixture: Mixture, units: Units, random: Random
) -> tuple[Any, Any]:
    """A newborn's mean and variance, beside the components that the proposal holds."""


@_asked_of("birth")
def log_density_anywhere(
    prior: StandardPrior, mixture: Mixture, units: Units, born: Component
) -> float: ...


@_asked_of("split")
def draw_halves(
    prior: StandardPrior, mixture: Mixture, parent: Component, count: float, random: Random
) -> tuple[Component, Component, float]:
    """Split a parent of about `count` observations: the lower half, the upper, and the log of
    Jacobian / proposal density, for a parent of weight 1. That is NaN if they are no pair."""


@_asked_of("split")
def join_halves(
    prior: StandardPrior, mixture: Mixture, lower: Component, upper: Component, count: float
) -> tuple[Component, float]:
    """The inverse of `draw_halves`: the parent, and the same logarithm."""


@_asked_of("split")
def likeness(mixture: Mixture, a: int, b: int) -> float:
    """Pairs are picked for a merge in proportion to this."""
