"""The disk cache behind `CachedVLM` and `CachedImaginer`. Each entry is a saved chain."""

import hashlib
import json
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from chainofimages._core import scope
from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.storage import records
from chainofimages._core.storage.migration import cache_names, may_replay
from chainofimages._core.storage.records import VERSION
from chainofimages._core.values import StrPath
from chainofimages._runtime.identity import identity, is_known

# A lock for each entry that some thread is fetching.
_LOCKS: "weakref.WeakValueDictionary[Path, threading.Lock]" = weakref.WeakValueDictionary()
_LOCKS_LOCK = threading.Lock()


class Cache:
    """Entries appear atomically, so processes can share a folder without a lock."""

    def __init__(self, backend: object, folder: StrPath, name: str | None) -> None:
        if name is None and not is_known(backend):
            raise TypeError(
                f"Pass name=, to tell this backend from others in the cache: {identity(backend)} "
                "does not show its settings."
            )
        self._backend = backend
        self._name = name
        self._folder = Path(folder)

    @property
    def name(self) -> str:
        return self._name or identity(self._backend)

    def fetch(self, request: object, make: Callable[[], Chain]) -> Chain:
        """Of the threads that ask for the same thing, one makes it and the others wait for it.

        An entry that is damaged is a miss. One that cannot be written is returned with a warning.
        """
        name = self.name
        path = self._path(name, request)
        with _LOCKS_LOCK:
            lock = _LOCKS.setdefault(path, threading.Lock())
        with scope.taking_turns(lock):
            if stored := self._load(name, request):
                return stored
            entry = make()
            try:
                entry.save(path)
            except OSError as error:
                warning = f"Cannot write to the cache in {self._folder}: {error.strerror}."
                return replace(entry, warnings=(*entry.warnings, warning))
            return entry

    def _load(self, name: str, request: object) -> Chain | None:
        for filed_as, newest in cache_names(name, VERSION):
            with suppress(ChainOfImagesError):
                fields, version = records.load(self._path(filed_as, request))
                entry = Chain(**fields)
                if version <= newest and may_replay(version, _warnings_in(entry)):
                    return entry
        return None

    def _path(self, name: str, request: object) -> Path:
        key = hashlib.sha256(json.dumps([name, request]).encode()).hexdigest()
        return self._folder.absolute() / f"{key}.chain"


def _warnings_in(entry: Chain) -> list[str]:
    of_pictures = [warning for image in entry.images for warning in image.info.get("warnings", ())]
    return [*entry.warnings, *of_pictures]
