"""Fuzz the SVG path or the readers of questions: python scripts/fuzz.py svg|questions COUNT [SEED]

Every input must end in a result or a ChainOfImagesError, and this process must neither die nor
stall. The input in progress is kept in a file, so that one which kills it can be found.
"""

import faulthandler
import random
import re
import resource
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

from chainofimages import ChainOfImages, ChainOfImagesError, CloseUp, Edit
from chainofimages._tasks.chess import board, notation
from chainofimages._tasks.geometry import parse, shapes, transcripts
from chainofimages.drawers._data.finders import find_all
from chainofimages.rasterizers import CairoSVG, Resvg
from chainofimages.testing import ScriptedDrawer

SECONDS, RENDER_SECONDS = 15, 0.5  # for an input in all, and for each of its pictures
DRAWING = """<svg viewBox="0 0 100 100" width="9cm" style="background:#eee"><style>.a>*,#t{fill:var(--c,red);
font:bold 9px serif}</style><defs><linearGradient id="g" x2="1"><stop offset="0" stop-color="red"/>
<stop offset="1"/></linearGradient><radialGradient id="r" href="#g" r="0.5" fx="0.2"/>
<pattern id="p" width="9" height="9" patternUnits="userSpaceOnUse" patternTransform="rotate(9)">
<circle r="4" fill="url(#r)"/></pattern><marker id="m" viewBox="0 0 4 4" markerWidth="3" refX="1"
orient="auto"><path d="M0 0L4 2L0 4z"/></marker><clipPath id="c"><rect width="80" height="70" rx="3"/>
</clipPath><symbol id="s" viewBox="0 0 2 2"><ellipse rx="1" ry="2"/></symbol>
<filter id="f"><feTurbulence numOctaves="2" baseFrequency="0.1"/><feMorphology radius="1"/><feGaussianBlur
in="SourceGraphic" stdDeviation="2"/></filter><mask id="k"><circle r="50" fill="white"/></mask></defs>
<rect width="20" height="9" filter="url(#f)" mask="url(#k)" style="mix-blend-mode:multiply"/><switch>
<foreignObject width="30" height="9"><div>a<br>é→</div></foreignObject></switch><grid/>
<g class="a" opacity="0.5" clip-path="url(#c)" transform="scale(1) skewX(3)"><use href="#s" x="5"
width="20" height="20"/><svg x="9" width="30" height="30"><line x2="50" y2="9" stroke="url(#g)"/></svg></g>
<path id="q" d="M9 9C20 0 30 40 50 9S70 9 80 30Q9 9 5 60T40 40A9 20 30 1 0 70 70h5v5z"
fill="url(#p)" stroke="blue" stroke-width="2" stroke-dasharray="3 1" stroke-dashoffset="1"
stroke-linecap="round" marker-mid="url(#m)"/><polygon points="1,2 30,40 5,60" marker-end="url(#m)"
vector-effect="non-scaling-stroke" stroke="red"/><text id="t" x="9 12" y="90" font-size="8"
letter-spacing="1" text-anchor="middle">A &amp; <tspan dy="2">b</tspan></text></svg>"""
GAME = """[Event "x"] [FEN "r3k2r/1P6/8/8/3p4/8/4P3/R3K2R w KQkq - 0 1"] White to play: 1. e4!? {a (b)}
dxe3 e.p. (1... d3 $2) 2. b7xa8=Q+ ♚e7; c\n3. 0-0 h8h2 1-0"""
DATA = """Edges of nodes 0 to 5: (0,1) (1,2,3) A -> B (4)\n[[0, 1], [1, 0]]\nA: B, C\nB: A
Sales: 1, 2.5, 3, -4, 5, 9\n| a | b |\n|--|--|\n| x | 1 |\n| y | 2 |\nf(x) = 2x^2/|x| for 0 < x < 3
P: POINT (1 2) {"type": "Point", "coordinates": [1, 2]} 8/8/8/8/8/8/8/K6k w <path d="M0 0L1 1"/>
 /\\_/\\\n( o.o )\n > ^ <\nday,n\n1/2/2024,3\n13/2/2024,4"""
ODD = [
    "0",
    "-1",
    "1e-9",
    "1e-30",
    "1e-320",
    ".001",
    "99",
    "999",
    "1e4",
    "1e6",
    "1e9",
    "1e14",
    "1e99",
    "nan",
    "9" * 5000,
]
ODD += [
    "50%",
    "",
    "#q",
    "#m",
    "#p",
    "#c",
    "#s",
    "#t",
    "#f",
    "#k",
    "none",
    "٣",
    "²",
    "\0",
    "\ud800",
    "1/0",
    *"<>\"'&(){}[];,.-/",
]
PIECE = re.compile(r"-?[\d.]+|#?\w+|.", re.DOTALL)


def mutated(rng: random.Random, text: str) -> str:
    for _ in range(rng.choice([1, 2, 3, 8])):
        pattern = rng.choice(
            [PIECE, re.compile(r"[\d.]+"), re.compile(r'<[^<>]*>| [\w-]+="[^"]*"|\S+ ')]
        )
        spans = [match.span() for match in pattern.finditer(text)] or [(0, 0)]
        start, end = rng.choice(spans)
        other = text[slice(*rng.choice(spans))]
        repeated = text[start:end] * rng.choice([2, 9, 60, 3000] if rng.random() < 0.1 else [2])
        new = rng.choice(
            [rng.choice(ODD), rng.choice(ODD[:12]), other, other + text[start:end], repeated, ""]
        )
        text = (text[:start] + new + text[end:])[:300_000]
    return text


def some_of(rng: random.Random) -> str:
    """The drawing, with its definitions but only a few of its shapes, which renders sooner."""
    head, mark, body = DRAWING.partition("</defs>")
    parts = re.split(r"(?=<(?:rect|switch|grid|g |path|polygon|text ))", body)
    return head + mark + "".join(rng.sample(parts[1:], 2)).replace("</svg>", "") + "</svg>"


def render(rng: random.Random, text: str) -> None:
    close_up = CloseUp(0.3, 0.3, *[0.3 + rng.choice([0.001, 0.1, 0.7])] * 2)
    drawer = ScriptedDrawer(
        text, *rng.choices([[], [close_up], [Edit("q", "<g/>")]], [18, 1, 1])[0]
    )
    rasterizer = rng.choices([Resvg, CairoSVG], [4, 1])[0](timeout=RENDER_SECONDS)
    size = rng.choices([1, 32, 448, 1024], [10, 380, 9, 1])[0]
    try:
        ChainOfImages(drawer=drawer, rasterizer=rasterizer, size=size, max_steps=4).run("?")
    except ChainOfImagesError as error:
        if error.__cause__:  # the loop caught what should have been refused by name
            raise error.__cause__ from None


def read(rng: random.Random, text: str) -> None:
    with suppress(ChainOfImagesError):
        shapes.fit(parse.parse(text))
    with suppress(ChainOfImagesError):
        board.board_svg(notation.parse(text))
    for found in find_all(text):
        with suppress(ChainOfImagesError):
            found.plan()


def main(target: str, total: str, seed: str = "0") -> int:
    rng = random.Random(seed)
    folder = Path(tempfile.mkdtemp(prefix="fuzz-"))
    print(f"Inputs are kept in {folder}", flush=True)
    count = 0
    faults = set()
    slowest = 0.0
    while count < int(total):
        source = (
            some_of(rng)
            if target == "svg"
            else rng.choice([GAME, DATA, transcripts.as_people_type(rng)[0]])
        )
        text = mutated(rng, source)
        started = time.monotonic()
        (folder / "current").write_text(text, errors="replace")
        faulthandler.dump_traceback_later(12 * SECONDS, exit=True)
        try:
            (render if target == "svg" else read)(rng, text)
            assert time.monotonic() - started < SECONDS, f"too slow: {count}"
        except Exception as error:
            if (
                fault := f"{traceback.extract_tb(error.__traceback__)[-1]} {error!r:.60}"
            ) not in faults:
                faults.add(fault)
                (folder / "current").rename(folder / str(count))
                print(count, fault, flush=True)
        count += 1
        slowest = max(slowest, time.monotonic() - started)
        if not count % 10_000:
            print(count, "inputs so far", flush=True)
    faulthandler.cancel_dump_traceback_later()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{count} inputs, {len(faults)} faults, slowest {slowest:.1f} s, peak {peak} MB")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
