"""The entries of a spec's [methods] table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator

from mixstudy.design.design import Label
from mixstudy.methods.settings import PluginCall, Settings, parse_settings
from mixstudy.schema import Count, Positive, Table, unknown_name


class _Extent(Table):
    replicates: Count | None = None
    time_limit: Positive | None = None


@dataclass(frozen=True)
class Method:
    settings: Settings | PluginCall
    replicates: int | None = None
    time_limit: float | None = None

    def definition(self, exclude_defaults: bool = False) -> dict[str, Any]:
        """What decides the method's numbers, as the spec would write it."""
        if isinstance(self.settings, PluginCall):
            return {"callable": self.settings.callable, **self.settings.keywords}
        name = self.settings.model_dump(include={"sampler"})
        return name | self.settings.model_dump(mode="json", exclude_defaults=exclude_defaults)


def parse_method(given: Any) -> Method:
    if isinstance(given, Method):
        return given
    if not isinstance(given, Mapping):
        raise ValueError(f'should be a table such as {{ sampler = "gibbs" }}, not {given!r}')
    rest = dict(given)
    extent = _Extent(**{key: rest.pop(key) for key in _Extent.model_fields if key in rest})
    if "callable" in rest and "sampler" in rest:
        raise ValueError("give a sampler or a callable, not both")
    if "sampler" in rest:
        return Method(parse_settings(rest), **dict(extent))
    if "callable" not in rest:
        hints = (unknown_name("key", key, ["sampler", "callable"]) for key in rest)
        missing = 'needs a sampler, such as sampler = "rjmcmc", or a callable'
        raise ValueError(next((hint for hint in hints if "did you mean" in hint), missing))
    if not isinstance(target := rest.pop("callable"), str):
        raise ValueError(f'callable should be text of the form "module:function", not {target!r}')
    call = PluginCall(callable=target, k=rest.pop("k", None), options=rest)
    return Method(call, **dict(extent))


def _dump_method(method: Method) -> dict[str, Any]:
    extent = {key: getattr(method, key) for key in _Extent.model_fields}
    return method.definition() | {key: value for key, value in extent.items() if value is not None}


def _one_method_for_each_k(given: Any) -> Any:
    if not isinstance(given, Mapping):
        return given
    methods = {}
    for label, method in given.items():
        entries = [(label, method)]
        if isinstance(method, Mapping) and isinstance(ks := method.get("k"), list | tuple | range):
            if not ks:
                raise ValueError(f"{label}.k is an empty list")
            entries = [(f"{label}_k{k}", {**method, "k": k}) for k in ks]
        for name, entry in entries:
            if name in methods:
                raise ValueError(f"two methods are named {name!r}")
            methods[name] = entry
    return methods


Methods = Annotated[
    dict[Label, Annotated[Method, PlainValidator(parse_method), PlainSerializer(_dump_method)]],
    Field(min_length=1),
    BeforeValidator(_one_method_for_each_k),
]
