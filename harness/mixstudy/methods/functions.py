"""Loading a user's method, generator or metric, in the process that is to call it."""

import inspect
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

from mixstudy.errors import InputError


def describe(fault: BaseException) -> str:
    return f"{type(fault).__name__}: {fault}"[:1000].removesuffix(": ")


def load_function(
    target: str, arguments: Iterable[str], keywords: Iterable[str], offered: Iterable[str] = ()
) -> Callable[..., Any]:
    """The function "module:name", once it is known to take these. It may take the offered."""
    module, _, name = target.partition(":")
    try:
        function: Callable[..., Any] = getattr(import_module(module), name)
        signature = inspect.signature(function)
    except (Exception, SystemExit) as fault:
        raise InputError(f"cannot load {target}: {describe(fault)}") from None
    try:
        taken = [name for name in offered if name in signature.parameters]
        signature.bind(*arguments, **dict.fromkeys(taken), **dict.fromkeys(keywords))
    except TypeError as fault:
        call = ", ".join([*arguments, *(f"{key}=..." for key in keywords)])
        raise InputError(f"cannot call {target}({call}): {fault}") from None
    return function
