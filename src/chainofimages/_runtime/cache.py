"""The disk cache behind `CachedVLM` and `CachedImaginer`. Each entry is a saved chain."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from chainofimages._core import archive
from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, retryable
from chainofimages._core.records import VERSION
from chainofimages._core.stored import StrPath
from chainofimages._runtime.identity import as_in_format_1, describe, hides_settings


class Cache:
    """Entries appear atomically, so processes can share a folder without a lock."""

    def __init__(self, backend: object, folder: StrPath, name: str | None) -> None:
        if name is None and hides_settings(backend):
            raise TypeError(
                f"Pass name=, to tell this backend from others in the cache: {describe(backend)} "
                "does not show its settings."
            )
        self.name, self._folder = name or repr(backend), Path(folder)

    def fetch(self, request: object, make: Callable[[], Chain]) -> Chain:
        """An entry that is damaged is a miss."""
        # Format 1 was filed under a name that left some settings out.
        for name, newest in ((self.name, VERSION), (as_in_format_1(self.name), 1)):
            with suppress(ChainOfImagesError):
                fields, version = archive.load(self._path(name, request))
                if version <= newest:
                    return Chain(**fields)
        entry, path = make(), self._path(self.name, request)
        try:
            entry.save(path)
            return Chain.load(path)  # so that the first use gives just what later ones will
        except (OSError, ChainOfImagesError) as error:
            raise retryable(ChainOfImagesError(f"Cannot write to the cache: {error}")) from error

    def _path(self, name: str, request: object) -> Path:
        key = hashlib.sha256(json.dumps([name, request]).encode()).hexdigest()
        return self._folder / f"{key}.chain"
