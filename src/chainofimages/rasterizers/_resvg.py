"""The default rasterizer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from chainofimages._core.errors import DrawingError
from chainofimages._core.values import StrPath
from chainofimages._runtime.identity import changed
from chainofimages._svg.limits import SECONDS
from chainofimages.rasterizers import _worker


@dataclass(frozen=True, kw_only=True, repr=False)
class Resvg:
    """Renders with resvg, which needs no system library, in a worker process."""

    fonts: Sequence[StrPath] = ()
    """Your own TrueType or OpenType files, for their families and for letters that ours lack."""
    timeout: float = SECONDS
    """Seconds for one drawing. One that takes longer is a `DrawingError`."""

    def __post_init__(self) -> None:
        _worker.check_timeout(self.timeout)
        if not isinstance(self.fonts, list | tuple):
            raise TypeError(f"fonts must be a list of files, not {self.fonts!r}.")
        object.__setattr__(self, "fonts", tuple(str(Path(font).resolve()) for font in self.fonts))
        for font in self.fonts:
            _check_font(font)

    def rasterize(self, svg: str, /, *, size: int) -> Image.Image:
        """Return RGB on white, with `size` pixels on the longer side."""
        return _worker.rasterize(_paint, svg, size, self.timeout, self.fonts)

    __repr__ = changed


def _check_font(path: str) -> None:
    from fontTools.ttLib.sfnt import SFNTReader

    with Path(path).open("rb") as file:
        try:
            is_plain = SFNTReader(file, fontNumber=0).flavor is None  # resvg reads no WOFF.
        except Exception:  # Its errors have no common root.
            is_plain = False
    if not is_plain:
        raise ValueError(f"{path} is not a TrueType or OpenType font.")


def _paint(svg: str, fonts: tuple[str, ...]) -> tuple[bytes, list[str]]:
    # The system's fonts differ between machines, so they serve only letters that the others lack.
    beyond = _worker.lacking(_worker.letters(svg), fonts)
    try:
        png = _worker.render(svg, fonts, system=bool(beyond))
    except MemoryError:
        raise
    except BaseException as error:  # A Rust panic is not an Exception. No signal reaches here.
        raise DrawingError(f"resvg could not render the drawing: {error}") from None
    return png, _worker.no_glyph(_worker.lacking(beyond, fonts, system=True))
