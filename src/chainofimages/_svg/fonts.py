"""The bundled fonts, and how wide they set a label."""

from functools import cache
from pathlib import Path

# Models lay text out for Arial, and Liberation Sans has its widths.
SANS, DEJAVU, MONO = "Liberation Sans", "DejaVu Sans", "DejaVu Sans Mono"
_FOLDER = Path(__file__).parents[1] / "rasterizers" / "fonts"
# A missing letter comes from the first that has it. scripts/make_symbol_font.py says why it is so.
_NAMES = ("DejaVuSigns", "DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono")
_NAMES_OF_SANS = ("LiberationSans-Regular", "LiberationSans-Bold")
FONT_FILES = tuple(str(_FOLDER / f"{name}.ttf") for name in (*_NAMES, *_NAMES_OF_SANS))
_MONO_WIDTH, _OTHER_WIDTH = 0.6, 0.85  # in font sizes, for a letter that the font lacks


def width_of(text: str, family: str, weight: str) -> float:
    """In font sizes, without kerning."""
    if family.endswith("monospace"):
        return _MONO_WIDTH * len(text)
    is_bold = weight.startswith("bold") or weight in ("600", "700", "800", "900")
    names = _NAMES[1:] if family.startswith("DejaVu") else _NAMES_OF_SANS
    widths = _widths(names[is_bold])
    return sum(widths.get(ord(letter), _OTHER_WIDTH) for letter in text)


@cache
def _widths(name: str) -> dict[int, float]:
    from fontTools.ttLib import TTFont

    font = TTFont(_FOLDER / f"{name}.ttf")
    metrics, unit = font["hmtx"], font["head"].unitsPerEm
    return {code: metrics[glyph][0] / unit for code, glyph in font.getBestCmap().items()}
