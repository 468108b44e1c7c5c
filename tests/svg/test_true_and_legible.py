"""A drawing looks as it does in a browser or is marked, and its labels can be read."""

import chromium
import pytest
from helpers import RED

from chainofimages import ChainOfImages, CloseUp, Sight, Sketchpad
from chainofimages.drawers import TunedDrawer
from chainofimages.rasterizers import CairoSVG
from chainofimages.testing import ScriptedVLM

RING = '<circle cx="100" cy="100" r="60" {}/>'
BAR = '<rect x="60" y="20" width="100" height="30" {}/>'
DRAWN = {
    "media": "<style>@media screen{circle{fill:red}} @media (prefers-color-scheme: dark){circle{fill:blue}}</style>"
    + RING.format(""),
    "light-dark": BAR.format(
        'style="fill:light-dark(rgb(255,0,0),#fff);cursor:pointer;transition:fill 1s"'
    ),
    "baseline": '<g dominant-baseline="hanging"><text x="9" y="80" font-size="60">1<tspan>0</tspan></text></g>',
    "arial": '<text x="2" y="80" font-family="Arial" font-size="19">Total distance ∈ 1250</text>',
}
MARKED = {
    "path length": '<path d="M0 100H200" stroke="red" pathLength="4" stroke-dasharray="1 3"/>',
    "transform box": BAR.format('style="transform-box:fill-box;transform:rotate(45deg)"'),
    "rotate": BAR.format('style="rotate:30deg"'),
    "unknown property": BAR.format('style="offset-distance:30%"'),
    "css shape": BAR.format('style="clip-path:circle(9px)"'),
    "nested": "<style>g{circle{fill:none}}</style><g>" + RING.format("") + "</g>",
    "width query": "<style>@media (min-width:9px){circle{fill:none}}</style>" + RING.format(""),
    "exponent": '<foreignObject width="99" height="99"><div>2<sup>3</sup></div></foreignObject>',
    "light label": '<foreignObject width="99" height="99"><p style="background:navy;color:white">5</p></foreignObject>',
    "far label": '<text x="150" y="80" font-size="19">A label that runs far past the edge</text>',
    "far shape": RING.format("") + '<line x1="260" x2="260" y2="200" stroke="grey"/>',
}


def svg(body, root=""):
    return f'<svg viewBox="0 0 200 200" {root}>{body}</svg>'


def test_what_is_drawn_looks_as_it_does_in_chromium(browse, tmp_path):
    (tmp_path / "blank.html").touch()
    chromium.prepare(page := browse(tmp_path / "blank.html"))
    for name, body in DRAWN.items():
        step = Sketchpad().add(svg(body))
        assert not step.faults and chromium.look_alike(
            step.image, chromium.shown(page, svg(body), step)
        ), name
    assert not chromium.look_alike(
        step.image, chromium.shown(page, svg(body.replace("Total", "Sum")), step)
    )


@pytest.mark.parametrize(
    "drawing",
    [
        *map(svg, MARKED.values()),
        svg(RING.format(""), 'style="background:linear-gradient(#123,#000)"'),
        "<style>.a{fill:none}</style>" + svg(RING.format('class="a"')),
    ],
    ids=[*MARKED, "gradient", "page's style"],
)
def test_anything_else_is_marked(drawing):
    assert Sketchpad().add(drawing).faults


def test_a_drawing_grows_until_its_labels_can_be_read_within_the_models_sight():
    wide = '<svg viewBox="0 0 900 300"><text x="40" y="150" font-size="10">weight 38</text></svg>'
    assert Sketchpad().add(wide).image.width == 1035
    assert Sketchpad(sight=Sight(max_side=768)).add(wide).image.width == 768
    assert (
        Sketchpad(size=448).add(wide).image.width
        == Sketchpad().add(svg(RING.format(""))).image.width
        == 448
    )


def test_the_view_widens_to_what_is_just_outside_but_not_for_a_trained_model():
    drawing = svg(RING.format("") + '<rect x="210" width="30" height="200" fill="red"/>')
    pad = Sketchpad()
    assert (
        not pad.add(drawing).faults
        and pad.add(CloseUp(0.9, 0.4, 0.95, 0.5)).image.getpixel((9, 9)) == RED
    )
    assert (
        ChainOfImages(drawer=TunedDrawer(ScriptedVLM(drawing, "Answer: 1")))
        .run("?")
        .steps[0]
        .faults
    )


def test_cairo_points_an_arrowhead_along_a_quadratic_curve():
    head = '<marker id="h" markerWidth="10" markerHeight="8" refX="10" refY="4" orient="auto"><path d="M0 0L10 4L0 8Z" fill="red"/></marker>'
    drawing = svg(
        f'{head}<path d="M20 30Q20 150 140 150" fill="none" stroke="black" stroke-width="4" marker-end="url(#h)"/>'
    )
    assert CairoSVG().rasterize(drawing, size=200).getpixel((108, 154)) == RED
