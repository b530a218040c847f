"""Results on their way to the store."""

import time

from mixstudy.store.layout import BLOCK_FITS
from mixstudy.store.results import Results
from mixstudy.store.writer import Writer

SHORTEST_WAIT, LONGEST_WAIT = 1.0, 10.0
MAX_HELD_BYTES = 100_000_000


class Buffer:
    """Writes as often as it can while spending about 1% of the workers' time on it."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._held: list[Results] = []
        self._fits = self._bytes = 0
        self._held_since = self._last_cost = 0.0

    def add(self, results: Results) -> None:
        self._writer.note(results)
        if not self._held:
            self._held_since = time.monotonic()
        self._held.append(results)
        self._fits += len(results.fits)
        self._bytes += sum(column.nbytes for column in results.values.values())

    def flush_if_due(self, threads: int) -> None:
        self._writer.claim.check()
        wait = min(max(100 * self._last_cost / max(threads, 1), SHORTEST_WAIT), LONGEST_WAIT)
        full = self._fits >= 2 * BLOCK_FITS or self._bytes > MAX_HELD_BYTES
        if full or time.monotonic() - self._held_since > wait:
            self.flush()

    def flush(self) -> None:
        if not self._held:
            return
        start = time.monotonic()
        self._writer.store(Results.join(self._held))
        self._held, self._fits, self._bytes = [], 0, 0
        self._last_cost = time.monotonic() - start
