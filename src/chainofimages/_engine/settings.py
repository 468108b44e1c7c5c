"""The backends and limits that a `Sketchpad` and a `ChainOfImages` share."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from chainofimages._core.protocols import ImaginerLike, Language, RasterizerLike
from chainofimages._core.sight import Sight
from chainofimages._core.values import Step
from chainofimages._runtime.backends import check_backend
from chainofimages._svg.limits import MAX_CHARS, check_size

DEFAULT_SIZE = 448
_TAG = re.compile(r"[\w.+-]+")
_RESERVED_FENCES = ("svg", "edit")


@dataclass(frozen=True, kw_only=True)
class Settings:
    rasterizer: RasterizerLike | None = None
    """By default the drawer's own, if it states one, and otherwise `Resvg()`."""
    imaginer: ImaginerLike | None = None
    languages: Sequence[Language] = ()
    """What a prompted model may draw in, besides SVG."""
    size: int | None = None
    """The longer side of each drawing, in pixels. By default it is the drawer's own, if it states
    one. Otherwise it is 448, and a drawing grows until its labels can be read."""
    max_steps: int = 256
    max_chars: int = MAX_CHARS
    """The most text in a question, in its history, and from a drawer in one run."""
    max_pixels: int = 250_000_000
    """The most pixels in all the pictures of one run."""
    timeout: float = 3600.0
    """Seconds for one run. Only a backend of your own is not interrupted when they are up."""
    sight: Sight | None = None
    """What the models see, and how they write a box. By default, each client knows its own."""
    substitute: Callable[[Step], Step] | None = None
    """Replaces each step as it is made. An evaluation's blank and swapped controls use this."""

    def __post_init__(self) -> None:
        if self.size is not None:
            check_size(self.size)
        for limit in ("max_steps", "max_chars", "max_pixels", "timeout"):
            if not getattr(self, limit) > 0:
                raise ValueError(f"{limit} must be above 0, not {getattr(self, limit)!r}.")
        if not isinstance(self.sight, Sight | None):
            raise TypeError(f"sight must be a Sight, not {type(self.sight).__name__}.")
        if self.rasterizer is not None:
            check_backend(self.rasterizer, "rasterizer")
        if self.imaginer is not None:
            check_backend(self.imaginer, "imaginer")
        _check_languages(self.languages)
        object.__setattr__(self, "languages", tuple(self.languages))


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
