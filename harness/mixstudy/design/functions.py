"""Loading a user's generator or metric, in the process that is to call it."""

import inspect
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

from mixstudy.errors import InputError
from mixstudy.methods.plugin import describe


def load_function(
    target: str, arguments: Iterable[str], keywords: Iterable[str]
) -> Callable[..., Any]:
    """The function "module:name", once it is known to take these."""
    module, _, name = target.partition(":")
    try:
        function: Callable[..., Any] = getattr(import_module(module), name)
        signature = inspect.signature(function)
    except (Exception, SystemExit) as fault:
        raise InputError(f"cannot load {target}: {describe(fault)}") from None
    try:
        signature.bind(*arguments, **dict.fromkeys(keywords))
    except TypeError as fault:
        call = ", ".join([*arguments, *(f"{key}=..." for key in keywords)])
        raise InputError(f"cannot call {target}({call}): {fault}") from None
    return function
