"""Monte Carlo studies of Bayesian normal mixtures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mixstudy.design.spec import Study as Study
    from mixstudy.errors import InputError as InputError
    from mixstudy.execution.stopping import RunStopped as RunStopped
    from mixstudy.fitting.api import fit as fit
    from mixstudy.fitting.result import Fit as Fit
    from mixstudy.store.dropping import drop as drop
    from mixstudy.store.merging import merge as merge
    from mixstudy.study.examples import examples as examples
    from mixstudy.study.loading import load as load
    from mixstudy.study.replay import replay as replay
    from mixstudy.study.running import run as run
    from mixstudy_analysis import AnalysisError as AnalysisError
    from mixstudy_analysis import contrast as contrast
    from mixstudy_analysis import plot as plot
    from mixstudy_analysis import summarize as summarize
    from mixstudy_analysis import tabulate as tabulate
    from mixstudy_analysis import write_report as write_report

# The whole stack takes seconds to import, so each name is loaded on first use.
_HOMES = {
    "Fit": "mixstudy.fitting.result",
    "InputError": "mixstudy.errors",
    "fit": "mixstudy.fitting.api",
    "RunStopped": "mixstudy.execution.stopping",
    "Study": "mixstudy.design.spec",
    "drop": "mixstudy.store.dropping",
    "merge": "mixstudy.store.merging",
    "examples": "mixstudy.study.examples",
    "load": "mixstudy.study.loading",
    "replay": "mixstudy.study.replay",
    "run": "mixstudy.study.running",
    "AnalysisError": "mixstudy_analysis",
    "contrast": "mixstudy_analysis",
    "plot": "mixstudy_analysis",
    "summarize": "mixstudy_analysis",
    "tabulate": "mixstudy_analysis",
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
