"""An imaginer whose pictures are kept on disk."""

from PIL.Image import Image

from chainofimages._core.chain import Chain
from chainofimages._core.images import on_white
from chainofimages._core.stored import StrPath
from chainofimages._protocols import Imaginer
from chainofimages._runtime.backends import require_method
from chainofimages._runtime.cache import Cache


class CachedImaginer:
    """Has `imaginer` paint each prompt once, and replays it from `folder` after that.

    Entries are filed under the imaginer's repr, which shows its settings, or else under `name`.
    """

    def __init__(self, imaginer: Imaginer, folder: StrPath, *, name: str | None = None) -> None:
        require_method(imaginer, "imaginer", "imagine")
        self._imaginer, self._cache = imaginer, Cache(imaginer, folder, name)

    def imagine(self, prompt: str, /) -> Image:
        """Return the picture, with its warnings and revised prompt."""

        def make() -> Chain:
            return Chain(question=prompt, images=(on_white(self._imaginer.imagine(prompt)),))

        return self._cache.fetch(prompt, make).images[0]

    def __repr__(self) -> str:
        return f"CachedImaginer({self._cache.name})"
