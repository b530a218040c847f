"""The base of everything that users write, and validation errors in plain words."""

import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from mixstudy.errors import InputError


def _refuse_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


Real = Annotated[float, BeforeValidator(_refuse_boolean)]
Whole = Annotated[int, BeforeValidator(_refuse_boolean)]
Positive = Annotated[Real, Field(gt=0)]
Count = Annotated[Whole, Field(ge=1)]


@cache
def checker(kind: Any) -> Callable[[Any], Any]:
    """Validates one value as a table's field of this type would."""
    return TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False)).validate_python


def fold_keyword(word: Any) -> Any:
    """Let `Richardson_Green` stand for `richardson-green`."""
    if not isinstance(word, str):
        return word
    return word.strip().lower().replace("_", "-").replace(" ", "-")


def fault_in_length(value: Any, d: int) -> str | None:
    """Of a number that may be given for each coordinate."""
    if not isinstance(value, tuple) or len(value) == d:
        return None
    if d == 1:
        return f"should be one number; to try several, write {{ sweep = {[*value]} }}"
    return f"has {len(value)} entries, but the sample has {d} coordinates"


def unknown_name(kind: str, name: object, known: list[str]) -> str:
    close = get_close_matches(str(name).lower(), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    return f"unknown {kind} {name!r}; {hint}"


def misspelling(keys: Iterable[object], known: list[str]) -> str | None:
    """A message about the first key that is close to a known one, if any is."""
    hints = (unknown_name("key", key, known) for key in keys)
    return next((hint for hint in hints if "did you mean" in hint), None)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as fault:
        raise InputError(f"{path}: {fault.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as fault:
        raise InputError(f"{path}: not valid TOML: {fault}") from None


class Table(BaseModel):
    """A frozen table of settings that refuses misspelt keys and non-finite numbers."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    raise ValueError(unknown_name("key", key, known))
        return given


@contextmanager
def plain_errors(place: str = "", sweeps: bool = False) -> Iterator[None]:
    """Turn pydantic's report into an InputError about the first fault, found under `place`.

    `sweeps` says that a number there may be swept.
    """
    try:
        yield
    except ValidationError as report:
        fault = report.errors()[0]
        # Union members are tagged "<like this>", which is no part of the user's path.
        steps = [str(step) for step in (place, *fault["loc"]) if step != ""]
        path = ".".join(step for step in steps if (step[0], step[-1]) != ("<", ">"))
        cause = fault["msg"].removeprefix("Value error, ")
        if sweeps and fault["type"] in ("int_type", "float_type") and type(fault["input"]) is list:
            cause = f"should be one number; to try several, write {{ sweep = {fault['input']} }}"
        elif fault["type"] not in ("value_error", "missing"):
            cause = f"{cause}, not {fault['input']!r}"
        raise InputError(f"{path}: {cause}" if path else cause) from None


class InnerTable(Table):
    """One in a field of no fixed type. pydantic 2.9 cannot dump it unless it has been built."""

    model_config = ConfigDict(defer_build=False)
