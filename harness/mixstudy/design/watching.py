"""Which of the user's files a function really loads, by whatever means it finds them."""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from mixstudy.design.sources import Source, is_users
from mixstudy.store.code import file_digest
from mixstudy.store.manifest import LoadedFile, Place

_watchers: list["Watcher"] = []


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "exec" and isinstance(arguments[0], CodeType):
        for watcher in _watchers:
            watcher.note(Path(arguments[0].co_filename).absolute())


@cache
def _listen() -> None:
    """Once in a process, since Python never removes an audit hook."""
    sys.addaudithook(_hear)


class Watcher:
    def __init__(self, sources: Mapping[Place, Source], settings: Callable[[Place], Any]) -> None:
        self.running: Place | None = None  # the function that a file is put down to
        self._sources, self._settings = sources, settings
        self._answers: dict[Place, dict[str, LoadedFile]] = {}
        self._carried = {
            module.path for each in sources.values() for module in each.modules.values()
        }
        self._seen: dict[Path, str] = {}
        self._loaded_by: defaultdict[int, set[Path]] = defaultdict(set)
        self._names: dict[Path, str] = {}
        if sources:
            _listen()
        _watchers.append(self)

    def close(self) -> None:
        _watchers.remove(self)

    def note(self, path: Path) -> None:
        if self.running in self._sources and is_users(path) and (digest := file_digest(path)):
            assert self.running
            # A file that is loaded again and again must stay the same too.
            self._seen[path] = digest if self._seen.get(path, digest) == digest else "edited"
            self._loaded_by[id(self._sources[self.running])].add(path)
            self._answers.clear()

    def loaded_by(self, places: Iterable[Place]) -> dict[Place, dict[str, LoadedFile]]:
        """The files behind each function that its fingerprint does not cover, by module."""
        ours = [place for place in places if place in self._sources]
        for place in ours:
            if place not in self._answers:
                self._answers[place] = self._files_behind(place)
        return {place: self._answers[place] for place in ours if self._answers[place]}

    def _files_behind(self, place: Place) -> dict[str, LoadedFile]:
        source = self._sources[place]
        covered = {module.path for module in source.modules.values()}
        paths = self._loaded_by[id(source)] - covered
        if paths or source.open_ended:
            # A module is loaded once, so this function may use one that another loaded first.
            # Those that the spec's other functions import count only if this one names them.
            texts = [
                str(self._settings(place)),
                *(module.text for module in source.modules.values()),
            ]
            words = set(re.findall(r"\w+", " ".join(texts)))
            paths |= {
                path
                for path in self._seen.keys() - covered
                if path not in self._carried or self._name(path).rpartition(".")[2] in words
            }
        return {
            self._name(path): LoadedFile(digest=self._seen[path], path=str(path)) for path in paths
        }

    def _name(self, path: Path) -> str:
        """The module's name, which stays the same where the file moves."""
        if path not in self._names:
            files = {
                getattr(each, "__dict__", {}).get("__file__"): name
                for name, each in sys.modules.copy().items()
            }
            self._names[path] = files.get(str(path)) or "/".join(path.parts[-2:])
        return self._names[path]
