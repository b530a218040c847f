"""Importing a user's code from the text that was fingerprinted and carried to the worker."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType

from mixstudy.design.sources import Module, Source


class _CarriedLoader(SourceFileLoader):
    def __init__(self, name: str, module: Module) -> None:
        super().__init__(name, str(module.path))
        self._text = module.text

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._text, self.path, "exec", dont_inherit=True)


class _CarriedFinder:
    def __init__(self, modules: dict[str, Module]) -> None:
        self._modules = modules

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if module := self._modules.get(name):
            return spec_from_file_location(name, module.path, loader=_CarriedLoader(name, module))
        return None


@contextmanager
def importable(sources: Iterable[Source]) -> Iterator[None]:
    """Make imports give the code that was fingerprinted, whatever is on disk or imported now."""
    own = [source for source in sources if source.modules]
    modules = {name: module for source in own for name, module in source.modules.items()}
    finder, path = _CarriedFinder(modules), sys.path.copy()
    set_aside = {name: sys.modules.pop(name) for name in modules if name in sys.modules}
    sys.meta_path.insert(0, finder)
    sys.path += [str(source.root) for source in own]
    try:
        yield
    finally:
        sys.path[:] = path
        sys.meta_path.remove(finder)
        for name in modules:
            sys.modules.pop(name, None)
        sys.modules.update(set_aside)
