"""Whatever resvg draws by itself comes out the same, and what cannot be drawn is named."""

import base64
import io
import subprocess

import pytest
from helpers import DOT, OPEN, RED, SVG, WHITE
from PIL import Image, ImageChops, ImageOps
from servers import png

from chainofimages import CloseUp, Sketchpad
from chainofimages.rasterizers import CairoSVG, Resvg, _resvg

NS = 'xmlns="http://www.w3.org/2000/svg"'
BOX = '<rect x="20" y="20" width="60" height="60"'


def url(data, kind="png"):
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def jpeg():
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(buffer, "JPEG")
    return buffer.getvalue()


def step(body, root=OPEN, **options):
    return Sketchpad(**{"size": 100} | options).add(f"{root}{body}</svg>")


def ink(image):
    return ImageOps.invert(image).getbbox()


FEATURES = {
    "mask": f'<mask id="m"><circle cx="50" cy="50" r="20" fill="white"/></mask>{BOX} mask="url(#m)"/>',
    "filter": f'<filter id="f"><feGaussianBlur stdDeviation="3"/><feOffset dx="9"/></filter>{BOX} filter="url(#f)"/>',
    "filter function": f'{BOX} fill="red" style="filter: drop-shadow(3px 3px 2px blue)"/>',
    "png": f'<image width="50" height="50" href="{url(png())}"/>',
    "jpeg": f'<image width="50" height="50" href="{url(jpeg(), "jpeg")}"/>',
    "blend": f'{DOT}{BOX} fill="cyan" style="mix-blend-mode:multiply"/>',
    "switch": f'<switch><g systemLanguage="xx">{DOT}</g>{BOX} fill="blue"/>{DOT}</switch>',
    "paint-order": f'{BOX} fill="red" stroke="blue" stroke-width="30" paint-order="stroke"/>',
    "transform-origin": '<rect x="-90" y="9" width="9" height="9" transform="scale(-1 1)" transform-origin="-30 0"/>',
    "context-stroke": '<marker id="m"><rect width="3" height="3" fill="context-stroke"/></marker><path d="M9 9H70" stroke="red" stroke-width="4" marker-end="url(#m)"/>',
    "long selector": f'<style>#a .b > g g rect[x]{{fill:red}}</style><g id="a"><g class="b"><g><g>{BOX}/></g></g></g></g>',
    "link": '<a href="https://example.com"><text y="50">A <a href="#n">link</a></text></a>',
    "spacing": '<text y="50" xml:space="preserve" letter-spacing="2" word-spacing="3">  a  b</text>',
    "baselines": '<text x="9" y="50" dominant-baseline="hanging">x<tspan baseline-shift="super">2</tspan></text>',
    "text on a path": '<path id="p" d="M9 80Q50 0 90 80" fill="none"/><text><textPath href="#p">curved</textPath></text>',
    "monospace": '<text y="50" font-family="monospace">iiiiiiii</text>',
    "inherited gradient": f'<linearGradient id="a"><stop stop-color="red"/><stop offset="1"/></linearGradient><linearGradient id="b" href="#a" x2="0" y2="1"/><radialGradient id="c" href="#b"/>{BOX} fill="url(#c)"/>',
    "scatter": "".join(f'<circle cx="{n % 97 + 1}" cy="{n % 89 + 1}" r=".5" opacity=".5"/>' for n in range(12_000)),
    "clipped beyond the edge": f'<clipPath id="c">{BOX}/></clipPath><g clip-path="url(#c)">{DOT}<circle cx="500" r="9"/></g>',
}  # fmt: skip
ROOTS = [
    'viewBox="0 0 100 50" width="100" height="100"',
    'viewBox="10 10 50 100" width="100" height="80" preserveAspectRatio="xMaxYMin slice"',
    'viewBox="0 0 100 200" width="100" height="50" preserveAspectRatio="none"',
]


@pytest.mark.parametrize(
    ("root", "body"),
    [
        *(pytest.param('viewBox="0 0 100 100"', body, id=name) for name, body in FEATURES.items()),
        *((root, '<circle cx="50%" cy="50%" r="20"/>') for root in ROOTS),
    ],
)
def test_it_matches_bare_resvg_with_no_warning(root, body):
    bare = Image.open(io.BytesIO(_resvg.render(f"<svg {NS} {root}>{body}</svg>"))).convert("RGB")
    ours = step(body, f"<svg {root}>")
    assert ink(bare) and ours.image.size == bare.size and ours.warnings == ()
    assert max(high for _, high in ImageChops.difference(ours.image, bare).getextrema()) <= 2


MERMAID = """<style>@keyframes dash{to{stroke-dashoffset:0}}#d{font-size:14px}#d .label span{color:red}a:hover,p::after{fill:blue}</style>
<g id="d"><g class="label" transform="translate(10 30)"><foreignObject width="80" height="40">
<div xmlns="http://www.w3.org/1999/xhtml"><span><p>Go &amp;<br>on</p></span></div></foreignObject></g></g>"""
DRAW_IO = """<switch><foreignObject width="100%" height="100%" requiredFeatures="http://www.w3.org/TR/SVG11/feature#Extensibility">
<div style="width: 78px; height: 1px; padding-top: 50px; margin-left: 11px"><div style="font-size: 12px; color: red">Go &amp;<br/>on</div></div>
</foreignObject><text x="50" y="54" text-anchor="middle">Go...</text></switch>
<switch><g requiredFeatures="http://www.w3.org/TR/SVG11/feature#Extensibility"/><a><text y="100%">Text is not SVG</text></a></switch>"""


@pytest.mark.parametrize("body", [MERMAID, DRAW_IO], ids=["mermaid", "draw.io"])
def test_html_labels_are_drawn_as_text(rasterizer, body):
    made = step(body, rasterizer=rasterizer)
    left, top, right, bottom = ink(made.image)
    assert ">Go &amp;</text>" in made.svg and ">on</text>" in made.svg and made.warnings == ()
    assert abs(left + right - 100) < 5 and abs(top + bottom - 100) < 6 and "#ff0000" in made.svg


def test_svg_cannot_hide_in_an_embedded_image(tmp_path):
    (tmp_path / "a.png").write_bytes(png())
    inner = (
        f'<svg {NS} viewBox="0 0 9 9"><image width="9" height="9" href="{tmp_path}/a.png"/></svg>'
    )
    made = step(f'<image width="99" height="99" href="{url(inner.encode())}"/>')
    assert ink(made.image) is None and "href" in made.warnings[0]


def test_a_custom_rasterizer_gets_nothing_that_reaches_outside():
    body = r"""<style>rect{fill:u\72l(a.svg#x)} @import "b.css";</style><rect onclick="c()" cursor="url(d)" mask="URL('e')"/>
    <a href="f.html"><circle filter="url(#g) url(g.svg)" style="background:url(h)"/></a>"""
    assert step(body).svg.partition(">")[2] == "<rect /><g><circle /></g></svg>"


def test_monospace_fonts_by_any_name(rasterizer):
    widths = [
        ink(
            step(f'<text y="50" font-family="{name}">iiiiiiii</text>', rasterizer=rasterizer).image
        )[2]
        for name in ("Arial", "Courier New", "monospace")
    ]
    assert widths[0] < 40 < 70 < widths[1] == widths[2]


@pytest.fixture
def font(tmp_path):
    """A font whose one glyph, a filled square, is for a letter that no real font has."""
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    pen, builder = TTGlyphPen(None), FontBuilder(1000)
    pen.moveTo((0, 0))
    for corner in [(0, 900), (900, 900), (900, 0)]:
        pen.lineTo(corner)
    pen.closePath()
    builder.setupGlyphOrder([".notdef", "square"])
    builder.setupCharacterMap({0x13254: "square", 0x18B00: "square"})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1000, 0)})
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": "Squares", "styleName": "Regular", "psName": "Squares"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(tmp_path / "squares.ttf")
    return tmp_path / "squares.ttf"


def test_a_letter_with_no_glyph_is_named_until_the_user_gives_a_font(rasterizer, font):
    if subprocess.getoutput("fc-list :charset=18b00").startswith("/"):
        pytest.skip("this machine has a font for Khitan")
    text = '<text x="9" y="60" font-size="40" fill="red">\U00018b00é→</text>'
    (warning,) = step(text, rasterizer=rasterizer).warnings
    assert "'\U00018b00'" in warning
    made = step(text, rasterizer=Resvg(fonts=[font]))
    assert made.warnings == () and made.image.getpixel((27, 42)) == RED
    with pytest.raises(ValueError, match="not a TrueType"):
        Resvg(fonts=[__file__])


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (FEATURES["filter"], "filters"),
        (FEATURES["blend"], "blend modes"),
        (FEATURES["context-stroke"], "context-stroke"),
        ('<text y="50">שלום</text>', "right-to-left"),
    ],
    ids=lambda value: value[:14],
)
def test_what_cairo_cannot_draw_is_named(body, named):
    (warning,) = step(body, rasterizer=CairoSVG()).warnings
    assert named in warning


def test_a_flood_of_one_warning_hides_no_other():
    flood = "".join(f'<x{n}/><rect width="bad{n}"/>' for n in range(99))
    warnings = step(f'{flood}{DOT}<use href="a.svg#b"/><circle cx="900" r="1"/>').warnings
    assert len(warnings) < 20 and "a.svg" in " ".join(warnings) and "off the" in warnings[-1]


@pytest.mark.parametrize("end", ["</text", '<tspan x="', "<!-- and"])
def test_markup_that_is_cut_off_is_not_drawn_as_text(end):
    made = Sketchpad(size=100).add(f'{OPEN}<text x="2" y="55">A{end}')
    assert ink(made.image)[2] < 16 and "cut off" in made.warnings[0]


def test_a_close_up_keeps_a_masks_and_a_filters_regions():
    pad = Sketchpad(size=100)
    pad.add(
        f'{OPEN}<mask id="m" maskUnits="userSpaceOnUse"><rect width="75%" height="100%" fill="white"/></mask>'
        '<rect width="100%" height="100%" fill="red" mask="url(#m)"/></svg>'
    )
    image = pad.add(CloseUp(0.7, 0.7, 0.8, 0.8)).image
    assert (image.getpixel((45, 50)), image.getpixel((55, 50))) == (RED, WHITE)


def test_a_rasterizer_called_directly_reports_its_warnings(rasterizer):
    assert "warnings" not in rasterizer.rasterize(SVG, size=9).info
    image = rasterizer.rasterize(f"{OPEN}{DOT}<video/></svg>", size=9)
    assert "<video>" in image.info["warnings"][0]
