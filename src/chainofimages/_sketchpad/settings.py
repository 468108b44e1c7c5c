"""The backends and limits that a `Sketchpad` and a `ChainOfImages` share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from chainofimages._protocols import Imaginer, Language, Rasterizer
from chainofimages._runtime.backends import require_method
from chainofimages._svg.limits import MAX_CHARS, check_size
from chainofimages.rasterizers import Resvg


@dataclass(frozen=True)
class Settings:
    rasterizer: Rasterizer = field(default_factory=Resvg)
    imaginer: Imaginer | None = None
    languages: Sequence[Language] = ()
    size: int = 448
    max_steps: int = 256
    max_chars: int = MAX_CHARS
    max_pixels: int = 250_000_000
    timeout: float = 3600.0

    def __post_init__(self) -> None:
        check_size(self.size)
        for limit in ("max_steps", "max_chars", "max_pixels", "timeout"):
            if not getattr(self, limit) > 0:
                raise ValueError(f"{limit} must be above 0, not {getattr(self, limit)!r}.")
        require_method(self.rasterizer, "rasterizer", "rasterize")
        if self.imaginer is not None:
            require_method(self.imaginer, "imaginer", "imagine")
        if not isinstance(self.languages, list | tuple):
            raise TypeError("languages must be a list, even of one language.")
        taken = {"svg", "edit"}
        for language in self.languages:
            require_method(language, "language", "to_svg")
            name, guide = (getattr(language, part, None) for part in ("name", "guide"))
            if not (
                isinstance(name, str) and re.fullmatch(r"[\w.+-]+", name) and isinstance(guide, str)
            ):
                raise TypeError("A language needs a guide, and a name that can tag a code fence.")
            if name.lower() in taken:
                raise ValueError(f"The language name {name!r} is taken.")
            taken.add(name.lower())


DEFAULT = Settings()
