"""The errors that a user can mend. Any other exception from the analysis is a bug."""

from collections.abc import Iterable, Sequence

MOST_NAMED = 8


class AnalysisError(ValueError):
    """The cube, or what was asked of it, cannot be used."""


class NoEstimateError(AnalysisError):
    """The cube holds no fit that this measure, contrast or figure applies to."""


class TooCrowdedError(AnalysisError):
    """The factors that vary would need more panels or series than can be read."""

    def __init__(self, count: int, most: int, things: str, factors: Sequence[str]) -> None:
        super().__init__(count, most, things, factors)
        self.count, self.most, self.things, self.factors = count, most, things, factors

    def __str__(self) -> str:
        return (
            f"the figure would have {self.count:,} {self.things}, and {self.most} is the limit; "
            f"first select levels of {', '.join(self.factors)}"
        )


def listed(names: Iterable[object], most: int = MOST_NAMED) -> str:
    """Names for a sentence, cut short where a sweep has made thousands."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def require(kind: str, name: object, known: Iterable[object]) -> None:
    choices = list(known)
    if name not in choices:
        raise AnalysisError(f"unknown {kind} {name!r}; choose from {listed(choices, 100)}")
