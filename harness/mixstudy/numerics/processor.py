"""The processor that kernels are compiled for."""

import re
from functools import cache

from llvmlite import binding
from numba.core.registry import cpu_target

from mixstudy.terminal import say_once

_ONE_FUSED_OPERATION = """
declare float @llvm.fma.f32(float, float, float)
define float @probe(float %x) {
  %y = call float @llvm.fma.f32(float %x, float %x, float %x)
  ret float %y
}
"""


def target() -> tuple[str, str, str]:
    """LLVM's triple, name and features, after any NUMBA_CPU_NAME and NUMBA_CPU_FEATURES."""
    triple, name, features = cpu_target.target_context.codegen().magic_tuple()
    return triple, name, features


@cache
def warn_if_slow() -> None:
    """Without the instruction, each fused multiply-add becomes a call to the C library."""
    triple, name, features = target()
    machine = binding.Target.from_triple(triple).create_target_machine(name, features)
    assembly = machine.emit_assembly(binding.parse_assembly(_ONE_FUSED_OPERATION))
    if re.search(r"\b_?fmaf\b", assembly):
        say_once(
            f"the processor ({name or 'generic'}) has no fused multiply-add (FMA), so fits are "
            "hundreds of times slower. In a virtual machine, pass the host's processor through; "
            "on an Apple chip, use a Python built for arm64"
        )
