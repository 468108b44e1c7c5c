from types import SimpleNamespace

import pytest
from helpers import MARK, OPEN, SVG, Drawer
from PIL import Image

from chainofimages import Figure, testing
from chainofimages._runtime import workers
from chainofimages.languages import TextGrid
from chainofimages.rasterizers import Resvg


def test_our_backends_and_doubles_conform(rasterizer):
    workers._pool.stop_idle()  # Cairo's lettering follows the font settings that a worker began with.
    testing.check_rasterizer(rasterizer)
    testing.check_drawer(testing.ScriptedDrawer(SVG), "Where?")
    testing.check_imaginer(imaginer := testing.StandInImaginer())
    testing.check_vlm(vlm := testing.ScriptedVLM("red"))
    assert (len(imaginer.prompts), len(vlm.calls)) == (2, 6)


def altered(change):
    return SimpleNamespace(rasterize=lambda svg, size: change(Resvg().rasterize(svg, size=size)))


def noted(**info):
    image = Image.new("RGB", (1, 1), "red")
    image.info.update(info)
    return SimpleNamespace(imagine=lambda prompt: image)


def stubborn(canvas):
    try:
        yield SVG
    except GeneratorExit:
        yield "more"


class Forgetful:
    def draw(self, canvas):
        self.row = 0
        yield OPEN
        for _ in range(3):
            self.row += 9
            yield f'<rect y="{self.row}" width="9" height="5"/>{MARK}'
        yield "</svg>"


def test_a_drawer_may_draw_something_new_each_time():
    radii = iter(range(9, 40))
    testing.check_drawer(Drawer(lambda canvas: [SVG.replace("20", str(next(radii)))]), "Where?")
    assert next(radii) > 10


@pytest.mark.parametrize(
    ("kind", "backend", "message"),
    [
        ("rasterizer", object(), r"rasterize\(\) method"),
        ("rasterizer", testing.BlankRasterizer(), "2:1"),
        ("rasterizer", altered(lambda image: image.convert("RGBA")), "RGB on white"),
        ("rasterizer", altered(lambda image: image.point(lambda v: 255 - v)), "background"),
        ("rasterizer", altered(lambda image: image.tobytes()), "Pillow image"),
        (
            "rasterizer",
            SimpleNamespace(
                rasterize=lambda svg, size: Resvg().rasterize(svg.replace("AB", ""), size=size)
            ),
            "Text",
        ),
        ("drawer", testing.ScriptedDrawer("words"), "no picture"),
        ("drawer", testing.ScriptedDrawer(OPEN + "</svg>"), "blank"),
        ("drawer", testing.ScriptedDrawer(b"bytes"), "yielded bytes"),
        ("drawer", Drawer(lambda canvas, once=iter([SVG] * 2): [next(once, "")]), "used again"),  # noqa: B008
        ("drawer", Forgetful(), "each other's pictures"),
        ("drawer", Drawer(stubborn), "Closing"),
        ("imaginer", SimpleNamespace(imagine=lambda prompt: "cat.png"), "Pillow image"),
        ("imaginer", noted(warnings="one"), "list of strings"),
        ("vlm", lambda messages: {"text": "red"}, "returned dict"),
        ("vlm", lambda messages: "", "empty"),
        ("vlm", lambda messages: messages[0].content.upper(), "A picture failed"),
    ],
)
def test_broken_backends_fail_with_a_useful_message(kind, backend, message):
    with pytest.raises(AssertionError, match=message):
        getattr(testing, f"check_{kind}")(backend, *["Where?"] * (kind == "drawer"))


def test_a_drawer_is_checked_with_the_languages_that_it_names():
    drawer = Drawer(lambda canvas: [Figure("#.\n.#", "grid")])
    testing.check_drawer(drawer, "Where?", languages=[TextGrid()])
    with pytest.raises(AssertionError, match="no language 'grid'"):
        testing.check_drawer(drawer, "Where?")
