"""An imaginer whose pictures are kept on disk."""

from PIL.Image import Image

from chainofimages._core.chain import Chain
from chainofimages._core.pixels.images import on_white
from chainofimages._core.protocols import ImaginerLike
from chainofimages._core.values import StrPath
from chainofimages._runtime.backends import check_backend, imagine
from chainofimages._runtime.cache import Cache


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
