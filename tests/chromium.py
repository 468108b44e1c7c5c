"""Chromium as the judge of how a drawing looks, with the bundled fonts."""

import base64
import io
import re
from pathlib import Path

from PIL import Image, ImageChops, ImageFilter

from chainofimages._svg.fonts import FONT_FILES

_FACES = {
    "LiberationSans-Regular": "Sans 400",
    "LiberationSans-Bold": "Sans 700",
    "DejaVuSans": "Signs 400",
    "DejaVuSansMono": "Mono 400",
}
_CONTRAST, _MOST_UNLIKE = 64, 0.002  # levels, and the share of the pixels that may differ by more


def prepare(page):
    faces = ""
    for path in map(Path, FONT_FILES):
        if path.stem in _FACES:
            family, weight = _FACES[path.stem].split()
            data = base64.b64encode(path.read_bytes()).decode()
            faces += f"@font-face{{font-family:Our{family};font-weight:{weight};src:url(data:font/ttf;base64,{data})}}"
    page.set_content(f"<style>{faces} body{{margin:0}}</style><div></div>")
    page.evaluate("Promise.all([...document.fonts].map(font => font.load()))")


def shown(page, svg, step):
    """The author's own `svg`, in the view and at the size of `step`."""
    width, height = step.image.size
    page.set_viewport_size({"width": width, "height": height})
    page.evaluate(
        """([svg, view, width, height]) => {
            document.querySelector("div").innerHTML = svg;
            const root = document.querySelector("svg");
            Object.entries({viewBox: view, width, height}).forEach(pair => root.setAttribute(...pair));
            for (const text of root.querySelectorAll("text, tspan"))
                text.style.fontFamily = /mono|courier/i.test(getComputedStyle(text).fontFamily) ? "OurMono" : "OurSans, OurSigns";
        }""",
        [svg, re.search(r'viewBox="([^"]*)"', step.svg)[1], width, height],
    )
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def look_alike(ours, theirs):
    """A little blur forgives the two programs' own ways with the edges of letters."""
    difference = ImageChops.difference(
        *(image.filter(ImageFilter.GaussianBlur(1.2)) for image in (ours, theirs))
    )
    unlike = max(sum(band.histogram()[_CONTRAST:]) for band in difference.split())
    return unlike <= _MOST_UNLIKE * ours.width * ours.height
