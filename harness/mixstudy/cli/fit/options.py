"""The command's options that need more than a type: k, the prior and the samplers' settings."""

import codecs
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mixstudy.errors import InputError, blaming
from mixstudy.limits import MAX_K
from mixstudy.methods.settings import Settings, parse_settings
from mixstudy.model.prior import Prior
from mixstudy.readers.samples import FileSample
from mixstudy.schema import fold_keyword, plain_errors, read_toml

_MARKS = {".": ".", "point": ".", ",": ",", "comma": ","}


def parse_k(text: str) -> list[int]:
    """Such as 3, 1-7 or 2,3,5."""
    chosen: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:(?:-|:|\.\.|\u2013)\s*([0-9]{1,9})\s*)?", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last <= MAX_K:
            raise InputError(
                f"--k takes numbers from 1 to {MAX_K}, such as 3, 1-7 or 2,3,5, not {text!r}"
            )
        chosen.update(range(first, last + 1))
    return sorted(chosen)


def _settings(table: Mapping[str, Any]) -> Settings:
    with blaming(faults=ValueError), plain_errors():
        return parse_settings({key: value for key, value in table.items() if value is not None})


def parse_methods(
    sampler: str | None, k: str | None, settings: Mapping[str, Any]
) -> tuple[Settings, list[Settings]]:
    """The main fit's settings, and those of the known-k fits that a range of k sets beside it."""
    sampler, chosen = fold_keyword(sampler), [] if k is None else parse_k(k)
    if len(chosen) == 1:
        return _settings({"sampler": sampler or "gibbs", "k": chosen[0], **settings}), []
    if sampler == "gibbs" and not chosen:
        raise InputError("gibbs needs --k, the number of components")
    if sampler == "exact" and chosen:
        raise InputError("exact gives no DIC to compare; drop --k, or choose another sampler")
    if sampler == "em" and chosen:
        if chosen[-1] > len(chosen) or settings.get("max_components"):
            raise InputError(
                f"em compares every k from 1; give --k 1-{chosen[-1]} or --max-components, alone"
            )
        return _settings({"sampler": sampler, **settings, "max_components": chosen[-1]}), []
    main = _settings({"sampler": "rjmcmc" if sampler in (None, "gibbs") else sampler, **settings})
    known = "fu-wang" if sampler == "fu-wang" else "gibbs"
    return main, [_settings({"sampler": known, "k": each, **settings}) for each in chosen]


def parse_law(option: str, text: str | None) -> Any:
    """A word, numbers, or named numbers: `uniform`, `0.5`, `bnb=1,4,3` or `shape=1,rate=20`.

    The braces and brackets of a spec may stand too.
    """
    if text is None or fold_keyword(text).isalpha():
        return text

    def numbers(part: str) -> float | list[float]:
        try:
            found = [float(each) for each in part.strip(" ,").split(",")]
        except ValueError:
            raise InputError(
                f"{option} takes numbers, or named ones as in NAME=1,OTHER=2, not {text!r}"
            ) from None
        return found if len(found) > 1 else found[0]

    lone, *named = re.split(r"([a-z_]+)\s*=", re.sub(r"[][{}]", "", text.lower()))
    if not named or lone.strip():
        return numbers(text.strip("[] "))
    if len(set(named[::2])) < len(named[::2]):
        raise InputError(f"{option} names a number twice: {text!r}")
    return dict(zip(named[::2], map(numbers, named[1::2]), strict=True))


def parse_prior(prior: str, keys: Mapping[str, Any]) -> Prior:
    """A preset's name, or a TOML file that holds a prior's keys, under those that are not None."""
    table = read_toml(Path(prior)) if prior.lower().endswith(".toml") else {"preset": prior}
    with plain_errors("prior"):
        return Prior.model_validate(
            table | {key: keys[key] for key in keys if keys[key] is not None}
        )


def check_showing(
    method: Settings, groups: int | None, labels: Sequence[str], samples: Sequence[FileSample]
) -> None:
    coordinates = samples[0].coordinates
    if groups and coordinates:
        raise InputError("groups are parted on one column; with --joint, fix the classes by --k")
    if groups and method.gives == "probabilities":
        raise InputError("exact gives no draws to find groups in; choose another sampler")
    if groups and groups > (method.known_k or MAX_K):
        raise InputError(
            f"--groups {groups} needs as many components, not {method.known_k or MAX_K}"
        )
    if labels and len(samples) > 1:
        raise InputError("--label names one column; fit the columns one at a time")
    if len(labels) not in (0, d := len(coordinates) or 1):
        raise InputError(
            f"give --label once for each column that is fitted: {d}, not {len(labels)}"
        )


def parse_resolution(steps: Sequence[float]) -> float | tuple[float, ...] | None:
    return tuple(steps) if len(steps) > 1 else next(iter(steps), None)


def parse_condition(text: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"([^=]*[^=<>!])==?(.*)", text, re.DOTALL)):
        raise InputError(f"--where takes COLUMN=VALUE, not {text!r}")
    return match[1].strip(), match[2].strip()


def parse_decimal(decimal: str | None) -> str | None:
    if decimal is not None and decimal.lower() not in _MARKS:
        raise InputError(f"--decimal takes point or comma, not {decimal!r}")
    return decimal and _MARKS[decimal.lower()]


def parse_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, UnicodeError):
        raise InputError(f"--encoding: no text encoding is called {encoding!r}") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
