"""The sketchpad by itself: edits, close-ups, and the user's own images."""

import io

import pytest
from helpers import DOT, OPEN, RED, SVG, WHITE, middle, scan
from PIL import Image, ImageChops

from chainofimages import (
    ChainOfImages,
    ChainOfImagesError,
    CloseUp,
    DrawingError,
    Edit,
    LimitError,
    Sketchpad,
)
from chainofimages.testing import ScriptedDrawer, ScriptedVLM

BLUE = (0, 0, 255)
NAMED = f'{OPEN}<g><circle id="dot" cx="50" cy="50" r="20" fill="red"/></g></svg>'


def test_an_edit_replaces_adds_and_removes():
    pad = Sketchpad(size=100)
    pad.add(NAMED)
    assert middle(pad.add(Edit("dot", DOT.replace("red", "blue"))).image) == BLUE
    corner = pad.add(Edit("new", '<rect width="9" height="9" fill="red"/>')).image
    assert (corner.getpixel((4, 4)), middle(corner)) == (RED, BLUE)
    assert middle(pad.add(Edit("dot")).image) == WHITE
    assert middle(pad.add(Edit("new", '<rect width="1" height="1"/>', step=0)).image) == RED


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (Edit("spot"), "The ids are: dot"),
        (Edit("dot", "a blue one"), "needs SVG elements"),
        (CloseUp(0, 0, 0.5, 0.5, image=0), "no attachment:0"),
        (CloseUp(0, 0, 0.5, 0.5, step=7), "picture|step"),
        ("no drawing", "no <svg>"),
    ],
)
def test_a_refused_item_says_why_and_changes_nothing(item, message):
    pad = Sketchpad(size=50)
    pad.add(NAMED)
    with pytest.raises(DrawingError, match=message):
        pad.add(item)
    assert len(pad.steps) == 1 and middle(pad.add(CloseUp(0.4, 0.4, 0.6, 0.6)).image) == RED


def test_it_keeps_its_limits():
    pad = Sketchpad(size=20, max_steps=1)
    pad.add(SVG)
    with pytest.raises(LimitError, match="max_steps=1"):
        pad.add(SVG)


def test_close_ups_of_close_ups_are_cut_from_the_original_pixels():
    page = scan()
    page.putpixel((1500, 750), BLUE)
    pad = Sketchpad(images=[page])
    pad.add(CloseUp(0.5, 0.5, 1, 1, image=0))
    closest = pad.add(CloseUp(0.495, 0.49, 0.505, 0.51, step=0)).image
    red, _, blue = closest.getpixel((closest.width * 11 // 20, closest.height * 11 // 20))
    assert blue > 200 > 60 > red and closest.getpixel((9, 9)) == RED


@pytest.mark.parametrize("given", ["path", "text", "bytes", "image"])
def test_a_photo_is_turned_upright(tmp_path, given):
    photo, exif = Image.new("RGB", (60, 20), "white"), Image.Exif()
    photo.paste(RED, (0, 0, 20, 20))
    exif[0x0112] = 6
    photo.save(path := tmp_path / "photo.jpg", exif=exif, quality=95)
    with Image.open(path) as image:
        forms = {"path": path, "text": str(path), "bytes": path.read_bytes(), "image": image}
        (upright,) = Sketchpad(images=[forms[given]]).images
    assert upright.size == (20, 60) and upright.getpixel((10, 5))[1] < 30


@pytest.mark.parametrize(
    ("mode", "top"), [("I", 65535), ("F", 1.0), ("I;16B", 65535), ("I;16", 65535)]
)
def test_deep_images_keep_their_greys(mode, top):
    image = Image.new(mode, (3, 1))
    image.putpixel((1, 0), top / 2 if mode == "F" else top // 2)
    image.putpixel((2, 0), top)
    (seen,) = Sketchpad(images=[image]).images
    assert [seen.getpixel((x, 0))[0] for x in range(3)] == pytest.approx([0, 127, 255], abs=1)


@pytest.mark.parametrize("images", [[b"not a picture"], ["missing.png"], "photo.png"])
def test_a_bad_image_is_a_clear_error(images):
    with pytest.raises(ChainOfImagesError, match=r"image|missing\.png"):
        Sketchpad(images=images)


def test_a_drawing_lies_over_an_attachment(rasterizer):
    pad = Sketchpad(images=[Image.new("RGB", (200, 100), BLUE)], rasterizer=rasterizer, size=200)
    start = '<svg viewBox="0 0 200 100"><image href="attachment:0"/>'
    step = pad.add(f'{start}<rect width="20" height="20" fill="red"/></svg>')
    assert (step.image.getpixel((9, 9)), middle(step.image), step.warnings) == (RED, BLUE, ())
    assert "base64" not in step.svg
    plain, ruled = (pad.add(f"{start}{grid}</svg>").image for grid in ("", "<grid/>"))
    assert ImageChops.difference(plain, ruled).getbbox()


def test_a_prompted_model_looks_closer_at_an_image_and_edits():
    vlm = ScriptedVLM(
        "Close-up of attachment:0: 0.748, 0.746, 0.752, 0.754",
        NAMED,
        f"```edit dot\n{DOT.replace('red', 'blue')}\n```",
        "Answer: red",
    )
    chain = ChainOfImages(vlm=vlm).run("What colour is the speck?", images=[scan()])
    assert [middle(step.image) for step in chain.steps] == [RED, RED, BLUE]
    assert "attachment:0" in vlm.calls[0][-1].text and chain.answer == "red"


def test_the_page_outlines_a_close_up_on_its_source(browse, tmp_path):
    file = io.BytesIO()
    scan().save(file, "PNG")
    drawer = ScriptedDrawer(CloseUp(0.5, 0.25, 0.75, 1, image=0))
    ChainOfImages(drawer=drawer).run("Where?", images=[file.getvalue()]).to_html(
        tmp_path / "a.html"
    )
    page = browse(tmp_path / "a.html")
    source, outline = (page.locator(name).first.bounding_box() for name in ("img", ".outline"))
    assert (outline["x"] - source["x"]) / source["width"] == pytest.approx(0.5, abs=0.02)
    assert outline["height"] / source["height"] == pytest.approx(0.75, abs=0.03)
