"""Monte Carlo studies of Bayesian normal mixtures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mixstudy.errors import InputError as InputError
    from mixstudy.execution.loading import load as load
    from mixstudy.execution.replay import replay as replay
    from mixstudy.execution.running import run as run
    from mixstudy.execution.stopping import RunStopped as RunStopped
    from mixstudy.fitting.api import fit as fit
    from mixstudy.fitting.result import Fit as Fit
    from mixstudy.study.spec import Study as Study
    from mixstudy_analysis import contrast as contrast
    from mixstudy_analysis import plot as plot
    from mixstudy_analysis import summarize as summarize
    from mixstudy_analysis import write_report as write_report

# The whole stack takes seconds to import, so each name is loaded on first use.
_HOMES = {
    "Fit": "mixstudy.fitting.result",
    "InputError": "mixstudy.errors",
    "fit": "mixstudy.fitting.api",
    "RunStopped": "mixstudy.execution.stopping",
    "Study": "mixstudy.study.spec",
    "load": "mixstudy.execution.loading",
    "replay": "mixstudy.execution.replay",
    "run": "mixstudy.execution.running",
    "contrast": "mixstudy_analysis",
    "plot": "mixstudy_analysis",
    "summarize": "mixstudy_analysis",
    "write_report": "mixstudy_analysis",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("mixstudy")
    if name not in _HOMES:
        raise AttributeError(f"module 'mixstudy' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
