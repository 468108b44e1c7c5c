"""The disk cache behind `CachedVLM` and `CachedImaginer`. Each entry is a saved chain."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from chainofimages._core.chain import Chain
from chainofimages._core.stored import StrPath
from chainofimages._util.reprs import describe, hides_settings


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
        key = hashlib.sha256(json.dumps([self.name, request]).encode()).hexdigest()
        path = self._folder / f"{key}.chain"
        if not path.exists():
            make().save(path)
        return Chain.load(path)
