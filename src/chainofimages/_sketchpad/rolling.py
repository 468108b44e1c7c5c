"""A sketchpad with no end, for a server: it opens files on request, and forgets old pictures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from chainofimages._core.encoding import fitted
from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._core.stored import StrPath
from chainofimages._core.values import Step
from chainofimages._inputs.tables import as_table, in_words
from chainofimages._sketchpad import guide, photos
from chainofimages._sketchpad.pad import Sketchpad
from chainofimages._sketchpad.results import Result

_KEPT_PICTURES, _KEPT_FILES = 32, 4
_PREVIEW = 1536
_TABLES = (".csv", ".tsv")
_LISTED = 100


class RollingPad(Sketchpad):
    def __init__(self, folders: Sequence[StrPath], **options: Any) -> None:
        super().__init__(**options)
        self.folders = [Path(folder).expanduser().resolve() for folder in folders]
        for folder in self.folders:
            if not folder.is_dir():
                raise ChainOfImagesError(f"{folder} is not a folder.")
        self._opened = 0

    def open(self, name: str) -> Result:
        """An image or a table, from under the folders only. A folder gives its files' names."""
        with self._lock:
            path = self._find(name)
            if path.is_dir():
                names = sorted(
                    p.name + "/" * p.is_dir() for p in path.iterdir() if p.name[0] != "."
                )
                return Result(
                    "\n".join(names[:_LISTED] + ["..."] * (len(names) > _LISTED)) or "It is empty."
                )
            if path.suffix.lower() in _TABLES:
                self._data[path.stem] = as_table(path.stem, path)
                _keep_last(self._data, _KEPT_FILES)
                return Result(in_words({path.stem: self._data[path.stem]}, whole=False))
            self._pixels = 0
            image = self._images[self._opened] = photos.load(path, self._admit)
            told = guide.attachments({self._opened: image})
            self._opened += 1
            _keep_last(self._images, _KEPT_FILES)
            return Result(f"{told} {guide.OVERLAY}", fitted(image, _PREVIEW))

    def _find(self, name: str) -> Path:
        """Links are followed before the check. A path outside gets one answer, there or not."""
        for folder in (
            self.folders if "\0" not in name and not name.startswith(("\\\\", "//")) else ()
        ):
            path = (folder / name).resolve()
            if any(map(path.is_relative_to, self.folders)) and (path.is_file() or path.is_dir()):
                return path
        raise ChainOfImagesError(
            f"There is no {excerpt(name, 200)} in {', '.join(map(str, self.folders))}."
        )

    def _add(self, item: Any, text: str) -> Step:
        with self._lock:
            self._pixels = 0  # What is kept is bounded by count instead.
            step = super()._add(item, text)
            for store in (self._steps, self._drawings, self._wholes):
                _keep_last(store, _KEPT_PICTURES)
            return step


def _keep_last(store: dict[Any, Any], count: int) -> None:
    for key in list(store)[:-count]:
        del store[key]
