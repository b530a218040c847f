"""The user's modules that fits were seen to load, beyond those named in their source."""

from collections.abc import Mapping
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path

from mixstudy.errors import InputError
from mixstudy.store.manifest import Definition, LoadedFile, Manifest, Place, digest, portable_path


def file_digest(path: Path) -> str | None:
    with suppress(OSError, SyntaxError, UnicodeDecodeError):
        return digest(decode_source(path.read_bytes())).hex()
    return None


def note_loaded(manifest: Manifest, loaded: Mapping[Place, Mapping[str, LoadedFile]]) -> bool:
    """Record files, given with the workers' own paths. Returns whether any is new."""
    fresh = False
    for place, files in loaded.items():
        definition = manifest.definition(place)
        assert definition
        for name, file in files.items():
            if name not in definition.loaded:
                definition.loaded[name], fresh = _located(file, definition.folder), True
            elif definition.loaded[name].digest != file.digest:
                raise InputError(
                    f"{place} has loaded {file.path}, which differs from the code behind its "
                    "stored fits. They are kept. Go back to that code, or run with --recompute"
                )
    return fresh


def _located(file: LoadedFile, folder: str | None) -> LoadedFile:
    return LoadedFile(
        digest=file.digest,
        path=portable_path(file.path, folder) if folder else file.path,
        absolute=file.path if Path(file.path).exists() else None,
    )


def edited_files(stored: Definition, folder: str | None) -> list[str]:
    """The recorded files that are no longer the same, now that the function lies in `folder`."""
    edited = []
    for file in stored.loaded.values():
        places = filter(None, [Path(folder or "", file.path), file.absolute])
        now = next(filter(None, (file_digest(Path(place)) for place in places)), None)
        if now != file.digest and (now or file.absolute):
            edited.append(file.path)
    return edited
