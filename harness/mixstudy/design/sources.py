"""A user's source code: found and fingerprinted without being run."""

import ast
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import decode_source, find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from mixstudy.errors import InputError
from mixstudy.store.manifest import digest

# Code that uses one of these can reach any definition without naming it.
_LOOKUPS_BY_TEXT = {"globals", "vars", "eval", "exec", "getattr"}
# And code that uses one of these can load a module that no import statement beside it names.
_LOADERS = {"sys", "importlib", "import_module", "__import__", "runpy", "site", "exec", "eval"}
_INSTALLED = ("site-packages", "dist-packages")


class Module(NamedTuple):
    path: Path
    text: str


@dataclass(frozen=True)
class Source:
    root: Path  # the folder that the function's module is imported from
    modules: dict[str, Module]  # the user's own modules; none for an installed package
    fingerprint: str
    open_ended: bool  # whether it may reach modules of the user's other than these


@cache
def _library_folders() -> list[Path]:
    ours = (find_spec(package) for package in ("mixstudy", "mixstudy_analysis"))
    folders = [Path(spec.origin).parent for spec in ours if spec and spec.origin]
    return [*folders, *(Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib"))]


def is_users(path: Path) -> bool:
    """Whether a file is the user's own, rather than Python's, ours or an installed package's."""
    installed = any(part in _INSTALLED for part in path.parts)
    return not installed and not any(map(path.is_relative_to, _library_folders()))


def _is_library(package: str) -> bool:
    if package in sys.stdlib_module_names:
        return True
    spec = find_spec(package) if package != "__main__" else None
    return bool(spec and spec.origin and not is_users(Path(spec.origin)))


def find_source(target: str, folders: Sequence[Path]) -> Source:
    """Read the code behind "module:function", from `folders` or else wherever Python finds it."""
    name, _, function = target.partition(":")
    if not all(part.isidentifier() for part in (*name.split("."), function)):
        raise InputError(f'callable should have the form "module:function", not {target!r}')
    if name == "__main__":
        raise InputError(f"workers cannot import a script or notebook; put {function} in a module")
    package = name.partition(".")[0]
    root = _find_root(package, folders)
    if root is None or (entry := _read_module(root, name)) is None:
        places = ", ".join(dict.fromkeys(map(str, folders)))
        hint = "; leave out .py" if name.endswith(".py") else ""
        raise InputError(f"no module {name!r} in {places} or on Python's path{hint}")

    installed = root.name in _INSTALLED
    used = _statements_behind(function, _parse(entry))
    lines = entry.text.split("\n")
    code = {name: [line for each in used for line in lines[_first_line(each) : each.end_lineno]]}
    modules = {name: entry}
    wanted = [name, *_imports(name, entry, used)]
    reached, statements = set(), list(used)
    while wanted:
        other = wanted.pop()
        reached.add(other.partition(".")[0])
        if "." in other:
            wanted.append(other.rpartition(".")[0])
        if other in modules or (installed and other.partition(".")[0] != package):
            continue
        if module := _read_module(root, other):
            modules[other], code[other] = module, module.text.split("\n")
            statements += (body := _parse(module))
            wanted += _imports(other, module, body)
    elsewhere = reached - {each.partition(".")[0] for each in modules}
    open_ended = bool(_LOADERS & (reached | _names_in(statements))) or not all(
        map(_is_library, elsewhere)
    )
    return Source(root, {} if installed else modules, digest(code).hex(), open_ended)


def _names_in(statements: list[ast.stmt]) -> set[str]:
    return {node.id for each in statements for node in ast.walk(each) if isinstance(node, ast.Name)}


def _find_root(package: str, folders: Sequence[Path]) -> Path | None:
    invalidate_caches()
    nearby = PathFinder.find_spec(package, [str(folder) for folder in folders])
    # As in Python, a bare folder of that name gives way to a real module further on.
    spec = nearby if nearby and nearby.origin else find_spec(package) or nearby
    if spec is None:
        return None
    places = [*(spec.submodule_search_locations or ()), spec.origin]
    return Path(places[0]).absolute().parent if places[0] else None


def _read_module(root: Path, name: str) -> Module | None:
    stem = root.joinpath(*name.split("."))
    for path in (stem / "__init__.py", stem.with_suffix(".py")):
        if path.is_file():
            try:
                return Module(path, decode_source(path.read_bytes()))
            except (OSError, SyntaxError, UnicodeDecodeError) as fault:
                raise InputError(f"cannot read {path}: {fault}") from None
    return None


def _parse(module: Module) -> list[ast.stmt]:
    try:
        return ast.parse(module.text).body
    except SyntaxError as fault:
        raise InputError(f"{module.path}, line {fault.lineno}: {fault.msg}") from None


def _first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ()))) - 1


def _only_binds(statement: ast.stmt) -> set[str] | None:
    """The names that a statement defines, or None if it may do more than define them."""
    match statement:
        case ast.FunctionDef(name=name, decorator_list=[]):
            return {name}
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases) if aliases[0].name != "*":
            return {alias.asname or alias.name.partition(".")[0] for alias in aliases}
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant()):
            return {name}
        case ast.Expr(value=ast.Constant()):
            return set()
    return None


def _statements_behind(function: str, body: list[ast.stmt]) -> list[ast.stmt]:
    """The statements that `function` can depend on, so that one file can hold many methods."""
    names = {function}
    while True:
        used = [each for each in body if (bound := _only_binds(each)) is None or bound & names]
        read = _names_in(used)
        if read & _LOOKUPS_BY_TEXT:
            return body
        if read <= names:
            return used
        names |= read


def _imports(name: str, module: Module, statements: list[ast.stmt]) -> Iterator[str]:
    package = name if module.path.stem == "__init__" else name.rpartition(".")[0]
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package and package.split(".")):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)
