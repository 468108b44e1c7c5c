"""The bundled fonts, which let text show on a machine that has none."""

from pathlib import Path

FONT_FILES = sorted(map(str, (Path(__file__).parent / "fonts").glob("*.ttf")))
