"""The entries of a spec's [methods] table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mixstudy.design.levels import Levels, is_sweep, read_levels
from mixstudy.errors import InputError
from mixstudy.methods.settings import PluginCall, Settings, parse_settings
from mixstudy.schema import Count, Positive, Table, misspelling


class _MethodExtent(Table):
    replicates: Count | None = None
    time_limit: Positive | None = None


@dataclass(frozen=True)
class MethodEntry:
    settings: Settings
    prior: dict[str, Any] | None = None  # as written, to be laid over the cell's
    replicates: int | None = None
    time_limit: float | None = None

    @property
    def told_true_k(self) -> bool:
        return self.settings.needs_k and self.settings.known_k is None

    def definition(self, exclude_defaults: bool = False) -> dict[str, Any]:
        """What decides the method's numbers, as the spec would write it."""
        prior = {"prior": self.prior} if self.prior else {}
        return self.settings.definition(exclude_defaults) | prior


def prior_table(given: Any) -> dict[str, Any]:
    """A prior as written, before any preset is filled in."""
    if not isinstance(given, str | Mapping):
        raise ValueError(f"a prior is a preset's name or a table, not {given!r}")
    return {"preset": given} if isinstance(given, str) else dict(given)


def parse_method(given: Any) -> MethodEntry:
    if not isinstance(given, Mapping):
        raise ValueError(f'should be a table such as {{ sampler = "gibbs" }}, not {given!r}')
    rest = dict(given)
    extent = dict(
        _MethodExtent(**{key: rest.pop(key) for key in _MethodExtent.model_fields if key in rest})
    )
    prior = prior_table(rest.pop("prior", {})) or None
    if "callable" in rest and "sampler" in rest:
        raise ValueError("give a sampler or a callable, not both")
    if "sampler" in rest:
        return MethodEntry(parse_settings(rest), prior, **extent)
    if "callable" not in rest:
        missing = 'needs a sampler, such as sampler = "rjmcmc", or a callable'
        raise ValueError(misspelling(rest, ["sampler", "callable"]) or missing)
    if not isinstance(target := rest.pop("callable"), str):
        raise ValueError(f'callable should be text of the form "module:function", not {target!r}')
    return MethodEntry(
        PluginCall(callable=target, k=rest.pop("k", None), options=rest), prior, **extent
    )


def read_methods(given: Mapping[str, Any]) -> tuple[Levels[MethodEntry], dict[str, list[str]]]:
    """The methods, and the labels that each entry of the table has become."""
    table, entries = {}, {}
    for label, method in given.items():
        spelt = [(label, method)]
        if isinstance(method, Mapping):
            for key in (key for key in _MethodExtent.model_fields if is_sweep(method.get(key))):
                raise InputError(f"methods.{label}.{key}: changes no fit, so it cannot be swept")
            if isinstance(ks := method.get("k"), list):
                if not ks:
                    raise InputError(f"methods.{label}.k is an empty list")
                spelt = [(f"{label}_k{k}", {**method, "k": k}) for k in ks]
        for name, entry in spelt:
            if name in table:
                raise InputError(f"methods: two methods are named {name!r}")
            table[name], entries[name] = entry, label
    methods = read_levels(table, "methods", parse_method)
    became: dict[str, list[str]] = {}
    for label in methods.values:
        stem = methods.stem(label)
        for name in {entries[stem], stem}:
            became.setdefault(name, []).append(label)
    return methods, became
