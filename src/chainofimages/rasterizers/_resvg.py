"""The default rasterizer. CairoSVG shares how it paints in a worker, and how it probes fonts."""

import html
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from PIL import Image

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.values import Fault, StrPath
from chainofimages._runtime import workers
from chainofimages._runtime.identity import changed
from chainofimages._svg.cleaning import clean
from chainofimages._svg.fonts import FONT_FILES, MONO, SANS
from chainofimages._svg.limits import SECONDS

_LATIN_END = "\u0250"  # The bundled fonts have every letter before this one.
_MOST_PROBED = 400
Painter = Callable[..., tuple[Image.Image | bytes, list[str]]]


def render(svg: str, files: tuple[str, ...] = (), *, system: bool = False) -> bytes:
    """resvg's PNG, with the bundled fonts standing in for every family that is missing."""
    import resvg_py

    families = ("font", "serif", "sans_serif", "cursive", "fantasy")
    fonts: dict[str, Any] = {f"{kind}_family": SANS for kind in families}
    fonts |= {"monospace_family": MONO, "skip_system_fonts": not system}
    fonts["font_files"] = [*FONT_FILES, *files] if "<text" in svg else None
    return bytes(resvg_py.svg_to_bytes(svg_string=svg, background="white", dpi=96, **fonts))


def letters(svg: str) -> list[str]:
    """The letters of a clean drawing that a font might lack."""
    found = dict.fromkeys(html.unescape(re.sub(r"<[^>]*+>", "", svg)) if "<text" in svg else "")
    visible = (c for c in found if c >= _LATIN_END and unicodedata.category(c)[0] in "LNPS")
    return list(visible)[:_MOST_PROBED]


def lacking(wanted: Iterable[str], files: tuple[str, ...] = (), *, system: bool = False) -> str:
    """Those that come out as the box for a missing glyph. This asks resvg's own fallback."""
    box = _glyph("\U0010fffd", files, system)
    return "".join(letter for letter in wanted if _glyph(letter, files, system) == box)


def no_glyph(missing: str) -> list[str]:
    message = f"No font has a glyph for {excerpt(missing, 20)}, so it shows as empty boxes."
    return [Fault(f"{message} Write it in other letters, or leave it out.")] if missing else []


@lru_cache(maxsize=8192)
def _glyph(letter: str, files: tuple[str, ...], system: bool) -> bytes:
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20"><text '
        'y="15">{}</text></svg>'
    )
    return render(svg.format(letter), files, system=system)


def check_timeout(timeout: float) -> None:
    if not 0 < timeout <= 86_400:
        raise ValueError(f"timeout must be above 0 and at most a day, not {timeout!r}.")


def rasterize(paint: Painter, svg: str, size: int, timeout: float, *options: object) -> Image.Image:
    drawing = clean(svg, size)
    image, warnings = workers.call(paint, str(drawing), *options, seconds=timeout)
    if isinstance(image, bytes):  # A PNG crosses the pipe much sooner than its pixels would.
        image = Image.open(io.BytesIO(image), formats=["PNG"]).convert("RGB")
    if found := [*drawing.warnings, *warnings]:
        image.info["warnings"] = found
    return image


@dataclass(frozen=True, kw_only=True, repr=False)
class Resvg:
    """Renders with resvg, which needs no system library, in a worker process."""

    fonts: Sequence[StrPath] = ()
    """Your own TrueType or OpenType files, for their families and for letters that ours lack."""
    timeout: float = SECONDS
    """Seconds for one drawing. One that takes longer is a `DrawingError`."""

    def __post_init__(self) -> None:
        check_timeout(self.timeout)
        if not isinstance(self.fonts, list | tuple):
            raise TypeError(f"fonts must be a list of files, not {self.fonts!r}.")
        object.__setattr__(self, "fonts", tuple(str(Path(font).resolve()) for font in self.fonts))
        for font in self.fonts:
            _check_font(font)

    def rasterize(self, svg: str, /, *, size: int) -> Image.Image:
        """Return RGB on white, with `size` pixels on the longer side."""
        return rasterize(_paint, svg, size, self.timeout, self.fonts)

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
    beyond = lacking(letters(svg), fonts)
    try:
        png = render(svg, fonts, system=bool(beyond))
    except MemoryError:
        raise
    except BaseException as error:  # A Rust panic is not an Exception. No signal reaches here.
        raise DrawingError(f"resvg could not render the drawing: {error}") from None
    return png, no_glyph(lacking(beyond, fonts, system=True))
