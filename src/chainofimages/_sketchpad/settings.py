"""The backends and limits that a `Sketchpad` and a `ChainOfImages` share."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from PIL.Image import Image

from chainofimages._core.errors import LimitError
from chainofimages._core.sight import Sight
from chainofimages._core.values import Step
from chainofimages._pictures.images import MAX_PIXELS, on_white
from chainofimages._protocols import ImaginerLike, Language, RasterizerLike
from chainofimages._runtime.backends import check_backend
from chainofimages._svg.limits import MAX_CHARS, check_size
from chainofimages.rasterizers import Resvg

_TAG = re.compile(r"[\w.+-]+")
_RESERVED_FENCES = ("svg", "edit")


class _DefaultSize(int):
    """Tells the default from the same number set by a user, which is kept for every drawing."""


_SIZE = _DefaultSize(448)


@dataclass(frozen=True, kw_only=True)
class Settings:
    rasterizer: RasterizerLike = field(default_factory=Resvg)
    imaginer: ImaginerLike | None = None
    languages: Sequence[Language] = ()
    size: int = _SIZE
    max_steps: int = 256
    max_chars: int = MAX_CHARS
    max_pixels: int = 250_000_000
    timeout: float = 3600.0
    sight: Sight | None = None
    substitute: Callable[[Step], Step] | None = None

    def __post_init__(self) -> None:
        check_size(self.size)
        for limit in ("max_steps", "max_chars", "max_pixels", "timeout"):
            if not getattr(self, limit) > 0:
                raise ValueError(f"{limit} must be above 0, not {getattr(self, limit)!r}.")
        if not isinstance(self.sight, Sight | None):
            raise TypeError(f"sight must be a Sight, not {type(self.sight).__name__}.")
        check_backend(self.rasterizer, "rasterizer")
        if self.imaginer is not None:
            check_backend(self.imaginer, "imaginer")
        _check_languages(self.languages)

    @property
    def may_grow(self) -> bool:
        return isinstance(self.size, _DefaultSize)

    def check_pixels(self, image: Image, used: int = 0) -> None:
        """Refuse a picture for which there is no room, beside the `used` pixels of the others."""
        pixels = image.width * image.height
        if pixels > MAX_PIXELS:
            raise LimitError(f"A picture has more than {MAX_PIXELS:,} pixels, the limit for one.")
        if used + pixels > self.max_pixels:
            raise LimitError(f"The pictures passed max_pixels={self.max_pixels}.")

    def admitted(self, image: Image) -> Image:
        """A backend's picture, as the library's own."""
        self.check_pixels(image)
        return on_white(image)


def _check_languages(languages: Sequence[Language]) -> None:
    if not isinstance(languages, list | tuple):
        raise TypeError("languages must be a list, even of one language.")
    taken = set(_RESERVED_FENCES)
    for language in languages:
        check_backend(language, "language")
        name = getattr(language, "name", None)
        guide = getattr(language, "guide", None)
        if not isinstance(guide, str) or not isinstance(name, str) or not _TAG.fullmatch(name):
            raise TypeError("A language needs a guide, and a name that can tag a code fence.")
        if name.lower() in taken:
            raise ValueError(f"The language name {name!r} is taken.")
        taken.add(name.lower())


DEFAULT = Settings()
