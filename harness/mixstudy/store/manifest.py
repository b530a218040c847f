"""manifest.json: what a results folder holds. The arrays' layout follows from it alone."""

import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, Self, SupportsIndex
from uuid import uuid4

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from mixstudy.errors import InputError
from mixstudy.numerics.arrays import Bools, Ints
from mixstudy.store.factors import FACTORS

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
BLOCK_FITS = 10_000

Block = tuple[slice, ...]  # the fits that share a chunk


class Plan(BaseModel):
    """What one spec asked for: the cross of `labels`, with each method's number of replicates."""

    labels: dict[str, list[Any]]
    replicates: dict[str, int]


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    study: dict[str, Any]  # the resolved spec, with every level that any run has used
    simulation_version: str
    axes: dict[str, list[Any]]  # each factor's labels in stored order; only ever appended to
    sizes: dict[str, int]  # of the replicate, k and component axes
    chunks: dict[str, int]
    plans: list[Plan] = []
    plugin_folders: dict[str, str] = {}  # relative to the results folder
    runs: list[dict[str, Any]] = []
    # Renewed when results are discarded, so that a cube loaded earlier reads no newer ones.
    generation: str = Field(default_factory=lambda: uuid4().hex)

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        try:
            stored = json.loads(path.read_bytes())
            if (version := stored["format_version"]) > FORMAT_VERSION:
                raise InputError(f"{folder} has format version {version}; upgrade mixstudy")
            return cls.model_validate(stored)
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{folder} is not a results folder: it has no {MANIFEST}") from None
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, ValidationError):
            raise InputError(f"{path} is damaged; restore it from a copy") from None

    def write(self, folder: Path) -> None:
        write_whole(folder / MANIFEST, self.model_dump_json(indent=2) + "\n")

    def renewed(self) -> Self:
        return self.model_copy(update={"generation": uuid4().hex})

    @property
    def shape(self) -> tuple[int, ...]:
        return (*(len(self.axes[factor]) for factor in FACTORS), self.sizes["replicate"])

    @property
    def block_shape(self) -> tuple[int, ...]:
        return tuple(self.chunks[dimension] for dimension in (*FACTORS, "replicate"))

    def blocks(self) -> Iterator[Block]:
        """Every block, those of the earliest replicates first."""
        *factors, replicates = (
            [slice(start, min(start + step, size)) for start in range(0, size, step)]
            for size, step in zip(self.shape, self.block_shape, strict=True)
        )
        return ((*cells, some) for some, *cells in product(replicates, *factors))

    def block_at(self, index: Sequence[int]) -> Block:
        return tuple(
            slice(at - at % step, min(at - at % step + step, size))
            for at, step, size in zip(index, self.block_shape, self.shape, strict=True)
        )

    def fits_in(self, block: Block, chosen: Bools) -> Ints:
        """Flat positions of the block's chosen fits, one replicate after another."""
        replicate, *cell = np.nonzero(np.moveaxis(chosen[block], -1, 0))
        index = [at + part.start for at, part in zip((*cell, replicate), block, strict=True)]
        return np.asarray(np.ravel_multi_index(index, self.shape), np.int64)

    def labels_at(self, index: Sequence[SupportsIndex]) -> dict[str, Any]:
        """The labels of a cell, or of a fit if `index` ends with a replicate."""
        cell = {factor: self.axes[factor][at] for factor, at in zip(FACTORS, index, strict=False)}
        return cell | ({"replicate": int(index[-1])} if len(index) > len(FACTORS) else {})

    def asked_by(self, *plans: Plan) -> Bools:
        asked = np.zeros(self.shape, bool)
        for plan in plans:
            counts = np.array([plan.replicates.get(method, 0) for method in self.axes["method"]])
            chosen = np.arange(self.shape[-1]) < counts[:, None]
            for factor in reversed(FACTORS[:-1]):
                labels = set(plan.labels[factor])
                chosen = np.logical_and.outer([at in labels for at in self.axes[factor]], chosen)
            asked |= chosen
        return asked


def choose_chunks(labels: dict[str, list[Any]], sizes: dict[str, int]) -> dict[str, int]:
    """Blocks of at most BLOCK_FITS fits, with room to spare for further replicates."""
    chunks = dict(sizes)
    room = BLOCK_FITS // min(sizes["replicate"], 100)
    for factor in reversed(FACTORS):
        size = len(labels[factor])
        chunks[factor] = math.ceil(size / math.ceil(size / room))
        room //= chunks[factor]
    cells = math.prod(chunks[factor] for factor in FACTORS)
    chunks["replicate"] = min(BLOCK_FITS // cells, max(sizes["replicate"], 500))
    return chunks


def label_order(label: str | int) -> tuple[list[str | int], str]:
    """A sort key under which k2 comes before k10."""
    parts = re.split(r"([0-9]+)", str(label).casefold())
    return [int(part) if odd % 2 else part for odd, part in enumerate(parts)], str(label)


def name_fit(labels: dict[str, Any]) -> str:
    """A fit's method, cell and replicate, in words."""
    cell = ", ".join(f"{factor}={labels[factor]}" for factor in FACTORS[:-1])
    return f"method {labels['method']} on {cell}, replicate {labels['replicate']}"


def write_whole(path: Path, text: str) -> None:
    """Replace a file in one step, so that no reader and no crash ever leaves half of it."""
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
