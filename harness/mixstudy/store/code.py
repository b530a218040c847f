"""The user's modules that fits were seen to load, beyond those named in their source."""

from collections.abc import Mapping
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path

from mixstudy.store.manifest import Definition, LoadedFile, Manifest, Place, digest, portable_path


def file_digest(path: Path) -> str | None:
    with suppress(OSError, SyntaxError, UnicodeDecodeError):
        return digest(decode_source(path.read_bytes())).hex()
    return None


def note_loaded(
    manifest: Manifest, loaded: Mapping[Place, Mapping[str, LoadedFile]]
) -> tuple[bool, str]:
    """Record files, given with the workers' own paths.

    Returns whether the manifest has changed, and a message if a file is not the recorded one.
    """
    changed, dispute = False, ""
    for place, files in loaded.items():
        definition = manifest.definition(place)
        assert definition
        for name, file in files.items():
            if (known := definition.loaded.get(name)) is None:
                definition.loaded[name], changed = _located(file, definition.folder), True
                continue
            differs = known.digest != file.digest
            changed |= differs != known.disputed
            known.disputed = differs
            if differs:
                dispute = (
                    f"{place} has loaded {file.path}, which differs from the code behind its "
                    "stored fits. They are kept. Go back to that code, or run with --recompute"
                )
    return changed, dispute


def _located(file: LoadedFile, folder: str | None) -> LoadedFile:
    return LoadedFile(
        digest=file.digest,
        path=portable_path(file.path, folder) if folder else file.path,
        absolute=file.path if Path(file.path).exists() else None,
    )


def edited_files(stored: Definition, folder: str | None, disputed: bool) -> list[str]:
    """The recorded files that are no longer the same, now that the function lies in `folder`.

    `disputed` counts those too in whose place the last run found other code.
    """
    edited = []
    for file in stored.loaded.values():
        places = filter(None, [Path(folder or "", file.path), file.absolute])
        now = next(filter(None, (file_digest(Path(place)) for place in places)), None)
        if (now != file.digest and (now or file.absolute)) or (disputed and file.disputed):
            edited.append(file.path)
    return edited
