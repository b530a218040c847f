"""If these fail after an upgrade, numba has changed what numerics/linking.py leans on."""

import numba
import numpy as np

from mixstudy.numerics.jit import inline, kernel, routine
from mixstudy.numerics.linking import KernelCompiler


@routine
def total(values):
    summed = 0.0
    for value in values:
        summed += max(value, 0.0)
    return summed


@inline
def twice(values):
    return total(values) + total(values)


def whole(values):
    return twice(values) + total(values)


def test_only_a_kernel_is_linked_and_compiled():
    compiled = numba.njit(pipeline_class=KernelCompiler)(whole)
    assert compiled(np.array([1.0, -5.0, 2.0])) == 9.0
    (code,) = twice.inspect_llvm().values()
    declared = [line for line in code.splitlines() if line.startswith("declare")]
    assert any("total" in line for line in declared), "numba links inner functions by itself"
    (inner,) = total.inspect_llvm().values()
    assert "alwaysinline" not in inner


def test_a_kernel_takes_arguments_of_a_second_type():
    compiled = kernel(whole)
    assert compiled(np.ones(2)) == 6.0
    assert compiled(np.ones(3, np.float32)) == 9.0
    assert compiled(np.ones(1)) == 3.0
