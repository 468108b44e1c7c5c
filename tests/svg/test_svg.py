import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from helpers import DOT, MARK, OPEN, RED, SVG, WHITE, drawn
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageOps

from chainofimages import ChainOfImagesError, DrawingError
from chainofimages.evaluation import similarity
from chainofimages.rasterizers import CairoSVG, Resvg


def inside(body):
    return f"{OPEN}{body}</svg>"


SHAPE = '<circle cx="50" cy="50" r="20"'
REPAIRED = {
    "fenced": f"Look:\n```svg\n{SVG}\n```\nThere.",
    "prolog": f'<?xml version="1.0"?><!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "x.dtd">{SVG}',
    "dashes in a comment": inside(f"<!-- a -- b <svg> -->{DOT}"),
    "xlink": inside(f'<defs>{SHAPE} id="a dot" fill="red"/></defs><use xlink:href="#a dot"/>'),
    "percent size": f'<svg width="100%" height="100%" viewBox="0 0 100 100">{DOT}</svg>',
    "units": '<svg width="1in" height="72pt"><circle cx="12.7mm" cy="50%" r="1em" fill="red"/></svg>',
    "huge size": f'<svg width="1e9" height="1e9" viewBox="0,0,100,100">{DOT}</svg>',
    "no size": f"<svg>{DOT}</svg>",
    "variables": inside(f'<style>:root{{--a:red}}</style><rect width="99" height="99" fill="var(--b, white)"/>{SHAPE} fill="var(--a)"/>'),
    "css": inside(f'<style><![CDATA[circle{{fill:blue}} svg > .a:last-child{{fill:hsl(0 100% 50%)}}]]></style>{SHAPE} class="a" fill="green"/>'),
    "unquoted, upper case": "<SVG viewbox='0 0 100 100'><Circle cx=50 cy = 50 r=20 FILL=red /></SVG>",
    "curly quotes": inside("<circle cx=“50” cy=“50” r=“20” fill=“red”/>"),
    "unclosed tags": inside(f'<g><rect width="0" height="0">{SHAPE} fill="red" fill="blue"></p>'),
    "prefixed": f'<svg:svg viewBox="0 0 100 100">{DOT.replace("<", "<svg:")}</svg:svg>',
    "stray prose": inside(f"First the dot: {DOT} and that's all"),
    "marker after the end": f"{SVG} {MARK} <!-- done -->",
    "symbol": inside('<symbol id="s" viewBox="0 0 2 2"><circle cx="1" cy="1" r="1" fill="red"/></symbol><use href="#s" x="30" y="30" width="40" height="40"/>'),
    "after a mention": f"I'll open an <svg> tag, use <text> and <circle r='1'/> if a < b:\n{SVG}",
    "after inline code": f'Start `{OPEN}<rect width="9" height="9"/>` and so on.\n{SVG}',
}  # fmt: skip
WARNED = {
    "cut off": f'{OPEN}{DOT}<path d="M0 ',
    "<image>": inside(f'{DOT}<image href="a.png" width="100" height="100"/>'),
    "<script>": inside(f"<script>if (a<b) alert('<rect/>')</script>{DOT}"),
    "<animate>": inside(f'{DOT}<animate attributeName="r"/>'),
    "refers to itself": inside(f'<g id="a">{DOT}<use href="#a"/></g>'),
    "marker-end": inside(f'{DOT}<path d="M9 90H90" stroke="blue" marker-end="url(#gone)"/>'),
    "off the canvas": inside(f'{DOT}<g transform="translate(900)">{DOT}</g>'),
    "stops early": inside(f'{DOT}<path d="M9 90L20 90 Lx"/>'),
    "x='50+3'": inside(f'{DOT}<rect x="50+3" width="1" height="1"/>'),
    "href=": inside(f'{DOT}<use href="other.svg#a"/>'),
    "@import": inside(f'<style>@import "other.css";</style>{DOT}'),
    "unfinished tag": inside(f'<rect fill="blue/>{DOT}'),
}  # fmt: skip


@pytest.mark.parametrize("kind", [*REPAIRED, *WARNED])
@pytest.mark.parametrize("chunked", [False, True])
def test_broken_svg_is_repaired(rasterizer, kind, chunked):
    text = (REPAIRED | WARNED)[kind]
    chain = drawn(*(text if chunked else [text]), rasterizer=rasterizer)
    (step,) = chain.steps
    assert (step.image.getpixel((50, 50)), step.image.getpixel((5, 5))) == (RED, WHITE)
    assert kind in " ".join(chain.warnings) if kind in WARNED else not chain.warnings


@pytest.mark.parametrize(
    "text",
    [
        "No <svg> is needed, since 3 < 4.",
        "Wrap it in `<svg>` and `</svg>`, or <svg>...</svg>, or <svg></svg>.",
        f"<think>I could start with {OPEN} and add a {DOT}, but no.</think>Four.",
        "Start with <svg>, add <circle r='5'/>, and end with </svg>.",
    ],
)
def test_a_mention_opens_no_picture(text):
    assert drawn(*text).steps == ()
    assert drawn(text + "\nAnswer: 4").answer == "4"


def test_a_mention_stays_in_the_reply():
    assert drawn("No <svg> or <rect> is needed.").reply == "No <svg> or <rect> is needed."


def test_markers_and_documents_each_make_a_picture():
    chain = drawn(
        f'{OPEN}<g>{DOT}{MARK}<rect width="9" height="9"/><!-- image --></g></svg> Or: {SVG}'
    )
    assert [step.image.getpixel((2, 2)) for step in chain.steps] == [WHITE, (0, 0, 0), WHITE]


def test_a_marker_outside_a_drawing_is_named():
    assert "no <svg>" in drawn(DOT + MARK).warnings[0]


def test_a_blank_picture_is_named():
    assert "blank" in drawn(inside('<line x2="80" y2="80"/>')).warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "A & B",
        "a<b",
        "x < 3",
        "<b>bold</b>",
        "&nbsp;&deg;C",
        '<tspan font-family="Nope">Hi</tspan>',
    ],
)
def test_text_is_visible(rasterizer, text):
    image = rasterizer.rasterize(
        inside(f'<text x="9" y="50" font-family="Arial">{text}</text>'), size=100
    )
    left, top, _, bottom = ImageOps.invert(image).getbbox()
    assert 9 <= left < 20 and 35 < top < bottom < 56


def test_text_shows_with_no_fonts_installed(tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    bare = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    code = (
        "from chainofimages.rasterizers import *; from chainofimages.evaluation import similarity;"
        f"svg = {inside('<text y=50 font-size=40>Wig</text>')!r};"
        "print(similarity(*(r().rasterize(svg, size=200) for r in (Resvg, CairoSVG))))"
    )
    assert float(subprocess.check_output([sys.executable, "-c", code], env=bare)) > 0.8


def test_the_rasterizers_agree():
    svg = """<svg width="300" height="150" style="background:#eef"><defs>
    <pattern id="p" width="20" height="20" patternUnits="userSpaceOnUse"><path d="M20 0H0V20" fill="none" stroke="gray"/></pattern>
    <linearGradient id="g"><stop stop-color="red"/><stop offset="100%" stop-color="blue"/></linearGradient>
    <marker id="m" markerWidth="4" markerHeight="4" refY="2" orient="auto"><path d="M0 0L4 2L0 4z"/></marker></defs>
    <rect width="100%" height="100%" fill="url(#p)"/><rect x="9" y="9" width="90" height="60" rx="9" fill="url(#g)"/>
    <path d="M120 20a40 40 0 0140 40" fill="none" stroke="green" stroke-width="4" stroke-dasharray="6,2" marker-end="url(#m)"/>
    <text x="220" y="100" text-anchor="middle" style="font: bold 24px serif" opacity=".7">Hi</text></svg>"""
    first, second = (kind().rasterize(svg, size=300) for kind in (Resvg, CairoSVG))
    assert first.size == second.size == (300, 150) and first.getpixel((290, 130)) == (238, 238, 255)
    assert similarity(first, second) > 0.95


def test_a_grid_pattern_in_small_units_is_sharp(rasterizer):
    svg = """<svg viewBox="-5 -5 10 10"><pattern id="p" width="1" height="1" patternUnits="userSpaceOnUse">
    <rect width=".2" height="1" fill="red"/></pattern><rect x="-5" y="-5" width="10" height="10" fill="url(#p)"/></svg>"""
    image = rasterizer.rasterize(svg, size=200)
    assert (image.getpixel((22, 50)), image.getpixel((30, 50))) == (RED, WHITE)


@pytest.mark.parametrize(
    "arc", ["A9 1e-30 30 1 0 90 50", "a0 9 0 1 1 80 0", "A1e15 1e15 0 0 1 90 50"]
)
def test_a_flat_arc_is_a_line(rasterizer, arc):
    pictures = [
        rasterizer.rasterize(
            inside(f'<path d="M10 50{d}" stroke="red" stroke-width="4"/>'), size=99
        )
        for d in (arc, "H90")
    ]
    assert similarity(*pictures) > 0.9


def doubling(levels):
    groups = "".join(
        f'<g id="a{i}"><use href="#a{i + 1}"/><use href="#a{i + 1}"/></g>' for i in range(levels)
    )
    return f'<defs>{groups}<rect id="a{levels}" width="1" height="1"/></defs><use href="#a0"/>'


DANGERS = {
    "nesting": inside("<g>" * 100_000),
    "nesting of references": inside("".join(f'<use id="u{i}" href="#u{i + 1}"/>' for i in range(2000)) + '<g id="u2000"/>'),
    "copies": inside(doubling(25)),
    "elements": inside("<g/>" * 100_001),
    "entity": '<!DOCTYPE svg [<!ENTITY a SYSTEM "secret.txt">]>' + inside("<text>&a;</text>"),
    "letters": inside(f"<text>{'x' * 100_001}</text>"),
    "CSS|nesting": inside(f"<style>a{{b:{'(' * 50_000}}}</style>"),
    "long a number": inside(f"<style>a{{b:{'9' * 5000}}}</style>"),
    "characters": inside(" " * 2_000_000),
}  # fmt: skip


@pytest.mark.parametrize("cause", DANGERS)
def test_dangerous_svg_is_refused_by_name(rasterizer, cause):
    with pytest.raises(DrawingError, match=cause):
        rasterizer.rasterize(DANGERS[cause], size=448)


def test_svg_reads_no_file_and_opens_no_connection(rasterizer, server, tmp_path):
    rasterizer.rasterize(inside('<rect width="100" height="100"/>'), size=9).save(
        tmp_path / "a.png"
    )
    for target in (tmp_path / "a.png", f"{server.url}/files/picture.png"):
        svg = inside(
            f'<style>@import url({target});</style><image href="{target}" width="99" height="99"/>'
            f'<use href="{target}#a"/><filter id="f"><feImage href="{target}"/></filter>'
            f'<rect width="99" height="99" fill="url({target}#a)" opacity="0" filter="url(#f)"/>'
        )
        assert rasterizer.rasterize(svg, size=50).getcolors() == [(2500, WHITE)]
    assert server.requests == []


def test_the_deepest_drawing_survives_a_small_thread_stack():
    code = (
        "import threading; from chainofimages.rasterizers import Resvg; threading.stack_size(2**18);"
        f"svg = {inside('<g>' * 62 + DOT)!r};"
        "threading.Thread(target=lambda: print(Resvg().rasterize(svg, size=9).size)).start()"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "(9, 9)\n"


@pytest.mark.parametrize("size", [0, 30_000, 2.5])
def test_a_bad_size_is_refused(rasterizer, size):
    with pytest.raises(ValueError, match="size"):
        rasterizer.rasterize(SVG, size=size)


PIECES = [
    OPEN,
    "</svg>",
    DOT,
    MARK,
    "<g>",
    "</g>",
    "<text y='9'>",
    "</text>",
    "<!--",
    "-->",
    "<![CDATA[",
    "]]>",
]
PIECES += [
    "<svg>",
    "<style>",
    "<rect x=",
    *"<>&\"'`= \n\0é\ud800",
    "word",
    "&#0;",
    "<a:b>",
    "<?x?>",
]
soup = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def outcome(*chunks):
    try:
        chain = drawn(*chunks, size=16)
    except ChainOfImagesError as error:
        return str(error)
    return [(step.text, step.svg) for step in chain.steps], chain.warnings, chain.reply


@given(soup, st.lists(st.integers(0, 300)))
def test_chunking_never_matters(text, cuts):
    ends = [0, *sorted(cuts), None]
    assert outcome(*(text[a:b] for a, b in zip(ends, ends[1:], strict=False))) == outcome(text)  # noqa: RUF007


@given(soup)
def test_whatever_follows_a_shape_the_repair_is_well_formed_and_stable(text):
    for step in drawn(OPEN + DOT + text, size=16).steps:
        assert ElementTree.fromstring(step.svg).tag == "{http://www.w3.org/2000/svg}svg"
        assert Resvg().rasterize(step.svg, size=16).tobytes() == step.image.tobytes()
