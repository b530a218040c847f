"""The one error that means "your input is wrong"; the command line exits 2 on it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input, with a message that names the place and the cause."""


@contextmanager
def blaming(
    place: object = None, link: str = ": ", faults: type[ValueError] = InputError
) -> Iterator[None]:
    """Raise such faults again as InputError, after the name of their place."""
    try:
        yield
    except faults as fault:
        raise InputError(str(fault) if place is None else f"{place}{link}{fault}") from None


def abridged(texts: Sequence[str], most: int, separator: str = ", ") -> str:
    """For a message: the first few, and how many more there are."""
    more = [f"and {len(texts) - most:,} more"] * (len(texts) > most)
    return separator.join([*texts[:most], *more])
