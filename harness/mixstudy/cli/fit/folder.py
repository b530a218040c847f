"""The folder that `--out` fills. It replaces an earlier fit's files there, and no others."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import mixstudy
from mixstudy.cli.fit.contents import subfolders, write_contents
from mixstudy.cli.fit.outcome import Outcome
from mixstudy.errors import InputError
from mixstudy.readers.samples import FileSample

FORMAT_VERSION = 1
_INDEX = "fit.json"  # lists the files written, so that the next fit knows which are its to replace
_OWN = ("summary.txt", "summary.json", "classification.csv", "draws*.nc", "tables", "figures")


def _earlier_files(folder: Path) -> set[Path]:
    if not (index := folder / _INDEX).exists():
        return set()
    try:
        listed = {folder / name for name in json.loads(index.read_bytes())["files"]}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{index} was not written by mixstudy; choose another --out") from None
    return {file for file in listed if file.parent.resolve().is_relative_to(folder.resolve())}


def _files(place: Path) -> list[Path]:
    return sorted(file for file in (place, *place.rglob("*")) if file.is_file())


def check_folder(folder: Path, samples: Sequence[FileSample], source: Path) -> None:
    """Refuse, before any sampling, a folder where writing would fail or lose somebody's file."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryDirectory(dir=folder).cleanup()
    except OSError as fault:
        raise InputError(f"--out {folder}: {fault.strerror}") from None
    earlier = _earlier_files(folder)
    if any(file.resolve() == source.resolve() for file in earlier):
        raise InputError(f"{source} would be replaced; choose another --out")
    for pattern in (*_OWN, *filter(None, subfolders(samples))):
        for file in (file for place in folder.glob(pattern) for file in _files(place)):
            if file not in earlier and not file.name.startswith("."):
                raise InputError(
                    f"{file} is not from an earlier fit; move it, or choose another --out"
                )


def write_folder(folder: Path, outcomes: Sequence[Outcome], source: Path) -> None:
    """Earlier results stay whole until the new ones are all written."""
    with TemporaryDirectory(dir=folder, prefix=".writing-") as name:
        staging = Path(name)
        write_contents(staging, outcomes)
        files = [file.relative_to(staging) for file in _files(staging)]
        for file in _earlier_files(folder):
            file.unlink(missing_ok=True)
        index = {
            "format_version": FORMAT_VERSION,
            "mixstudy": mixstudy.__version__,
            "source": str(source),
            "files": [file.as_posix() for file in files],
        }
        (folder / _INDEX).write_text(json.dumps(index, indent=1), encoding="utf-8")
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (staging / file).replace(folder / file)
