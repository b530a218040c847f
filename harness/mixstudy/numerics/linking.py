"""Optimise each kernel once, as a whole.

numba optimises every function together with all that it calls, and makes machine code for it. For
functions that only a kernel calls, that work is thrown away, and it was most of a compilation.
This module leans on numba's private names; tests/numerics/test_linking.py says if they change.
"""

# mypy: disable-error-code="misc"

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Part(JITCodeLibrary):
    """Holds one function's own code, which is never run from here."""

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self.finalize()
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _Whole(JITCodeLibrary):
    _linking_libraries: list[Any]

    def finalize(self) -> None:
        module, parts, others = self._final_module, set(), []
        own = {function.name for function in module.functions if not function.is_declaration}
        waiting = self._linking_libraries
        while waiting:
            library = waiting.pop()
            if not isinstance(library, _Part):
                others.append(library)
            elif library not in parts:
                parts.add(library)
                module.link_in(library._final_module, preserve=True)
                waiting += library._linking_libraries
        for function in module.functions:
            if not function.is_declaration and function.name not in own:
                function.linkage = "internal"
        self._linking_libraries = others
        super().finalize()


def _compiler(library: type[JITCodeLibrary]) -> type[Compiler]:
    class WithLibrary(Compiler):
        def compile_extra(self, function: Any) -> Any:
            self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            return super().compile_extra(function)

    return WithLibrary


PartCompiler, KernelCompiler = _compiler(_Part), _compiler(_Whole)
