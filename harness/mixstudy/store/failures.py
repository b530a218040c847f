"""failures.jsonl: a line for each failed fit, written before its status."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from sys import intern

import numpy as np
from numpy.typing import NDArray

from mixstudy.store.manifest import write_whole
from mixstudy.variables import Status

FAILURES = "failures.jsonl"


def _lines(messages: Mapping[int, str], shape: tuple[int, ...]) -> str:
    # An index on each axis stays true when the cube grows; a flat position does not.
    indices = np.transpose(np.unravel_index(np.fromiter(messages, np.int64), shape)).tolist()
    return "".join(
        json.dumps({"index": index, "message": message}) + "\n"
        for index, message in zip(indices, messages.values(), strict=True)
    )


def append_failures(folder: Path, messages: Mapping[int, str], shape: tuple[int, ...]) -> None:
    if messages:
        with (folder / FAILURES).open("a", encoding="utf-8") as file:
            file.write(_lines(messages, shape))


def read_failures(folder: Path, status: NDArray[np.int8]) -> dict[int, str]:
    """The latest message of each fit that `status` marks as failed, by flat position."""
    failed = np.flatnonzero(status >= Status.FAILED).tolist()
    messages = dict.fromkeys(failed, f"its message is missing from {FAILURES}")
    with suppress(FileNotFoundError), (folder / FAILURES).open("rb") as file:
        for line in file:
            # A line may be torn by a kill, or be about a part of the cube added since.
            with suppress(ValueError, KeyError, TypeError):
                entry = json.loads(line)
                if (fit := int(np.ravel_multi_index(entry["index"], status.shape))) in messages:
                    messages[fit] = intern(entry["message"])
    return messages


def tidy_failures(folder: Path, status: NDArray[np.int8]) -> None:
    """Drop torn and outdated lines, so that the next line can be appended."""
    if (folder / FAILURES).exists():
        write_whole(folder / FAILURES, _lines(read_failures(folder, status), status.shape))
