"""A VLM or an imaginer whose results are kept on disk. Each entry is a saved chain."""

import hashlib
import json
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PIL.Image import Image

from chainofimages._core import scope
from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.pixels import on_white
from chainofimages._core.protocols import ImaginerLike, VLMLike
from chainofimages._core.storage import records
from chainofimages._core.storage.migration import cache_names, may_replay
from chainofimages._core.storage.records import VERSION
from chainofimages._core.values import Message, Reply, StrPath
from chainofimages._runtime.backends import check_backend, imagine, reply_of, sight_of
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


class CachedVLM:
    """Asks `vlm` each conversation once, and replays it from `folder` after that.

    Entries are filed under the VLM's repr, which shows its settings, or else under `name`.
    """

    def __init__(self, vlm: VLMLike, folder: StrPath, *, name: str | None = None) -> None:
        check_backend(vlm, "vlm")
        self._vlm = vlm
        self._cache = Cache(vlm, folder, name)
        self.sight = sight_of(vlm)
        """That of `vlm`."""

    def chat(self, messages: Sequence[Message], /) -> Reply:
        """Return the reply, with the usage that it had when it was first made."""

        def make() -> Chain:
            reply = reply_of(self._vlm, messages)
            return Chain(
                question=self._cache.name,
                reply=reply.text,
                usage=reply.usage,
                warnings=reply.warnings,
            )

        request = [[message.role, *map(_fingerprint, message.parts)] for message in messages]
        entry = self._cache.fetch(request, make)
        return Reply(entry.reply or "", usage=entry.usage, warnings=entry.warnings)

    def __repr__(self) -> str:
        return f"CachedVLM({self._cache.name})"


def _fingerprint(part: str | Image) -> object:
    if isinstance(part, str):
        return part
    return [part.size, hashlib.sha256(on_white(part).tobytes()).hexdigest()]


class CachedImaginer:
    """Has `imaginer` paint each prompt once, and replays it from `folder` after that.

    Entries are filed under the imaginer's repr, which shows its settings, or else under `name`.
    """

    def __init__(self, imaginer: ImaginerLike, folder: StrPath, *, name: str | None = None) -> None:
        check_backend(imaginer, "imaginer")
        self._imaginer = imaginer
        self._cache = Cache(imaginer, folder, name)

    def imagine(self, prompt: str, /) -> Image:
        """Return the picture, with all its `info`. One that failed is not kept."""

        def make() -> Chain:
            image, usage = imagine(self._imaginer, prompt)
            return Chain(question=prompt, images=(on_white(image),), usage=usage)

        entry = self._cache.fetch(prompt, make)
        image = entry.images[0]
        image.info["usage"] = entry.usage
        if entry.warnings:
            image.info["warnings"] = [*image.info.get("warnings", ()), *entry.warnings]
        return image

    def __repr__(self) -> str:
        return f"CachedImaginer({self._cache.name})"
