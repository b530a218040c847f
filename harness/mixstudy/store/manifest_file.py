"""manifest.json, with a checksum of its own and a spare copy."""

import json
import re
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from mixstudy.errors import InputError
from mixstudy.store.files import Claim, read_file
from mixstudy.store.format_1 import from_format_1
from mixstudy.store.manifest import FORMAT_VERSION, Manifest, builtin_columns
from mixstudy.terminal import say_once

MANIFEST, SPARE = "manifest.json", "manifest.spare.json"

_SEAL = re.compile(rb'\{\s*"checksum": "([0-9a-f]{32})",')


def _checksum(body: bytes) -> bytes:
    # A copy that changes the ends of lines does no harm.
    return blake2b(body.replace(b"\r", b"").strip(), digest_size=16).hexdigest().encode()


def write_manifest(claim: Claim, manifest: Manifest) -> None:
    body = manifest.model_dump_json(indent=2, context=claim.folder).encode().removeprefix(b"{")
    text = b'{\n  "checksum": "%s",%s\n' % (_checksum(body), body)
    with claim.durably():
        for name in (SPARE, MANIFEST):
            claim.put(claim.folder / name, text)


def manifest_text(folder: Path) -> bytes:
    if (text := read_file(folder / MANIFEST)) is None:
        hint = f"; copy {SPARE} to that name" if (folder / SPARE).exists() else ""
        raise InputError(f"{folder} is not a results folder: it has no {MANIFEST}{hint}")
    return text


def read_manifest(folder: Path, text: bytes | None = None) -> Manifest:
    """The folder's manifest in today's terms, whichever format it has."""
    path = folder / MANIFEST
    if manifest := _parse(folder, manifest_text(folder) if text is None else text):
        return manifest
    if manifest := _parse(folder, read_file(folder / SPARE) or b""):
        say_once(f"{path} is damaged, so its spare copy is used; the next run mends it")
        return manifest
    raise InputError(f"{path} is damaged; restore it from a copy")


def _parse(folder: Path, text: bytes) -> Manifest | None:
    seal = _SEAL.match(text)
    if seal and seal[1] != _checksum(text := text[seal.end() :]):
        return None
    version = None
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        stored = json.loads(b"{" + text if seal else text)
        if (version := stored["format_version"]) == 1:
            return from_format_1(stored, folder.resolve())
        if seal and version == FORMAT_VERSION:
            manifest = Manifest.model_validate(stored, context=folder.resolve())
            manifest.variables |= builtin_columns()
            return manifest
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{folder} has format version {version}; upgrade mixstudy")
    return None
