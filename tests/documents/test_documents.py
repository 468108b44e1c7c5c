"""Images and documents, however they are given, and what a chain keeps of them."""

import base64
import io
import pickle
from dataclasses import replace

import numpy
import pytest
from helpers import RED, WHITE, middle
from pdfs import box, pdf, text
from PIL import ExifTags, Image, ImageFilter, PngImagePlugin

from chainofimages import Chain, ChainOfImages, ChainOfImagesError, CloseUp, DrawingError, Sketchpad
from chainofimages.testing import ScriptedDrawer, ScriptedVLM

BLUE = (0, 0, 255)
SPOT = CloseUp(0.1, 0.1, 0.2, 0.2, image=0)  # of the box below
BOX = box(60, 80, 60, 80)


def saved(image, format, **options):
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def frames(format, **options):
    first, *rest = (Image.new("RGB", (80, 60), colour) for colour in (RED, WHITE, BLUE))
    return saved(first, format, save_all=True, append_images=rest, **options)


def photo(size=(1600, 1200)):
    noise = Image.fromarray(numpy.random.default_rng(0).integers(0, 256, (*size[::-1], 3), "uint8"))
    return noise.filter(ImageFilter.GaussianBlur(1))


def chain_of(given, *items):
    return ChainOfImages(drawer=ScriptedDrawer(*items), vlm=ScriptedVLM("Answer: 1")).run(
        "What?", images=[given]
    )


PNG = saved(Image.new("RGB", (12, 8), RED), "PNG")


@pytest.mark.parametrize(
    "given",
    [
        PNG,
        io.BytesIO(PNG),
        f"data:image/png;base64,{base64.b64encode(PNG).decode()}",
        numpy.full((8, 12, 3), RED, "uint8"),
        numpy.full((8, 12, 3), (1.0, 0, 0)),
        numpy.full((8, 12, 4), (*RED, 255), "int64"),
    ],
    ids=["bytes", "file", "url", "array", "floats", "integers"],
)
def test_a_picture_however_it_is_given(given):
    (image,) = Sketchpad(images=[given]).images
    assert (image.size, middle(image)) == ((12, 8), RED)


def test_heic_opens_where_its_plugin_is_installed():
    import pillow_heif

    pillow_heif.from_pillow(Image.new("RGB", (64, 64), RED)).save(buffer := io.BytesIO())
    assert middle(Sketchpad(images=[buffer]).images[0]) == pytest.approx(RED, abs=8)


@pytest.mark.parametrize("white", [700, 1023, 4095, 9000, 65535])
def test_deep_greys_keep_their_range(white):
    values = numpy.array([[0, white // 3, white]], "uint16")
    (image,) = Sketchpad(images=[saved(Image.fromarray(values), "PNG")]).images
    assert [image.getpixel((x, 0))[0] for x in range(3)] == [0, 85, 255]


@pytest.mark.parametrize("format", ["GIF", "TIFF", "PNG"])
@pytest.mark.parametrize("is_opened", [False, True])
def test_every_frame_arrives(format, is_opened):
    pad = Sketchpad(
        images=[Image.open(io.BytesIO(frames(format))) if is_opened else frames(format)]
    )
    assert {RED, BLUE} <= {colour for _, colour in pad.images[0].getcolors(10**6)}
    assert [middle(pad.add(CloseUp(0, 0, 1, 1, page=page)).image) for page in (3, 1)] == [BLUE, RED]


def test_a_model_gets_an_overview_and_asks_for_a_page():
    outline = ["<</First 5 0 R/Last 5 0 R>>", "<</Title(Prices)/Parent 4 0 R/Dest[8 0 R/Fit]>>"]
    document = pdf(text("Cover"), BOX, catalog_keys="/Outlines 4 0 R", more=outline)
    vlm = ScriptedVLM(
        "Close-up: 0.1, 0.1, 0.2, 0.2", "Close-up of page 2: 0.1, 0.1, 0.2, 0.2", "Answer: red"
    )
    chain = ChainOfImages(vlm=vlm).run("Which colour?", images=[document])
    assert "2 pages" in vlm.calls[0][-1].text and "Prices (page 2)" in vlm.calls[0][-1].text
    assert "which page" in vlm.calls[1][-1].text
    assert (chain.steps[0].region, middle(chain.steps[0].image)) == (replace(SPOT, page=2), RED)


def test_a_close_up_of_a_pdf_comes_from_its_vectors():
    stripes = "".join(box(300 + 0.2 * index, 400, 0.1, 2, (0, 0, 0)) for index in range(10))
    image = (
        Sketchpad(images=[pdf(stripes)]).add(CloseUp(0.5, 0.5, 0.5 + 2 / 600, 0.5 + 2 / 800)).image
    )
    row = "".join("#" if image.getpixel((x, 9))[0] < 60 else " " for x in range(image.width))
    assert len(row.split()) == 10


def test_a_turned_page_and_a_filled_form_look_as_in_a_viewer():
    turned = Sketchpad(images=[pdf(BOX, page_keys="/Rotate 90")])
    assert middle(turned.add(CloseUp(0.8, 0.1, 0.9, 0.2)).image) == RED
    field = "<</Type/Annot/Subtype/Widget/FT/Tx/T(name)/V(Marguerite)/F 4/DA(/F1 30 Tf 0 g)/Rect[60 640 400 720]>>"
    keys = {
        "page_keys": "/Annots[4 0 R]",
        "catalog_keys": "/AcroForm<</Fields[4 0 R]/NeedAppearances true/DR<</Font<</F1 3 0 R>>>>>>",
    }
    form = Sketchpad(images=[pdf(text("Name", y=40), more=[field], **keys)])
    assert form.add(CloseUp(0.1, 0.1, 0.6, 0.2)).image.convert("L").getextrema()[0] < 60
    assert not form.serve("find", {"text": "marguerite"}).refused


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (b"%PDF-1.4 and nothing more", "damaged"),
        (pdf(*[""] * 10_001), "10,000 pages"),
        (
            pdf(
                BOX, more=[f"<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>"]
            ).replace(b"/Root", b"/Encrypt 4 0 R/ID[(a)(a)]/Root"),
            "password",
        ),
        (b"words", "not a picture"),
        (numpy.zeros((3, 8, 8)), "shape"),
        (saved(Image.new("1", (14_000, 14_000)), "PNG"), "175,000,000 pixels"),
    ],
    ids=["damaged", "long", "locked", "text", "channels first", "huge"],
)
def test_what_cannot_be_opened_is_named(given, cause):
    with pytest.raises(ChainOfImagesError, match=cause):
        Sketchpad(images=[given])


def test_a_close_up_may_be_turned_and_enhanced_and_then_looked_into():
    image = Image.new("RGB", (200, 100), (130, 130, 130))
    image.paste((120, 120, 120), (0, 0, 50, 50))
    pad = Sketchpad(images=[image])
    turned = pad.add(CloseUp(0, 0, 1, 1, rotate=90, enhance=True)).image
    assert (
        turned.size == (224, 448) and turned.getpixel((200, 20))[0] < 40 < 200 < middle(turned)[0]
    )
    region = pad.add(CloseUp(0.5, 0, 1, 0.25, step=0)).region
    assert (region.left, region.top, region.right, region.bottom) == pytest.approx(
        (0, 0, 0.25, 0.5)
    )
    with pytest.raises(DrawingError, match="no page 2"):
        pad.add(CloseUp(0, 0, 1, 1, page=2))


def test_an_overlay_works_on_a_page_and_is_as_large_as_a_close_up():
    pad = Sketchpad(images=[pdf("", BOX)])
    overlay = pad.add(
        '<svg><image href="attachment:0#page=2"/><circle r="40" fill="blue"/></svg>'
    ).image
    assert overlay.size == pad.add(CloseUp(0, 0, 1, 1, page=2)).image.size
    assert (overlay.getpixel((5, 5)), overlay.getpixel((170, 230))) == (BLUE, RED)


def test_a_saved_chain_is_about_as_large_as_its_photo_and_loses_nothing(tmp_path):
    own = saved(photo(), "JPEG", quality=90)
    chain = chain_of(
        own,
        *(
            CloseUp(0, top, 0.8, top + 0.5, rotate=rotate)
            for top, rotate in ((0, 0), (0.2, 90), (0.4, 0))
        ),
    )
    chain.save(tmp_path / "a.chain")
    assert (tmp_path / "a.chain").stat().st_size < 1.05 * len(own)
    assert Chain.load(tmp_path / "a.chain") == Chain.from_dict(chain.to_dict()) == chain


def private_files():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.ImageDescription] = 6, "SECRET"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "SECRET"
    (notes := PngImagePlugin.PngInfo()).add_text("Comment", "SECRET")
    image = photo((600, 500))
    yield saved(image, "JPEG", exif=exif, comment="SECRET", progressive=True) + b"SECRET"
    yield saved(image, "PNG", pnginfo=notes)
    yield saved(image, "WEBP", exif=exif)
    yield frames("TIFF", description="SECRET")
    yield frames("GIF", comment="SECRET")


@pytest.mark.parametrize(
    "content", list(private_files()), ids=["jpeg", "png", "webp", "tiff", "gif"]
)
def test_a_photos_location_and_comments_go_nowhere(tmp_path, content):
    chain = chain_of(content)
    chain.save(tmp_path / "a.chain")
    sent = base64.b64decode(
        chain.to_messages()[0]["content"][1]["image_url"]["url"].partition(",")[2]
    )
    assert (
        b"SECRET" in content
        and b"SECRET" not in (tmp_path / "a.chain").read_bytes() + pickle.dumps(chain) + sent
    )
    assert Chain.load(tmp_path / "a.chain").images == chain.images


def test_a_picture_that_was_changed_is_stored_as_it_now_is(tmp_path):
    chain = chain_of(saved(photo((64, 64)), "JPEG"))
    chain.images[0].paste(RED, (0, 0, 64, 64))
    chain.save(tmp_path / "a.chain")
    assert middle(Chain.load(tmp_path / "a.chain").images[0]) == RED


def test_a_stored_chain_still_has_its_pages(tmp_path):
    chain_of(pdf("", BOX), replace(SPOT, page=1)).save(tmp_path / "a.chain")
    system = ChainOfImages(drawer=ScriptedDrawer(replace(SPOT, page=2)))
    assert (
        middle(system.run("And page 2?", history=Chain.load(tmp_path / "a.chain")).steps[0].image)
        == RED
    )


@pytest.mark.parametrize("turn", [90, 180, 270, -90])
def test_a_close_up_of_a_turned_one_shows_what_was_seen_there(turn):
    quarters = Image.frombytes("RGB", (2, 2), bytes([255, 0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0]))
    pad = Sketchpad(images=[quarters.resize((400, 200), Image.Resampling.NEAREST)])
    seen = pad.add(CloseUp(0, 0, 1, 1, image=0, rotate=turn)).image.getpixel((10, 10))
    assert pad.add(CloseUp(0, 0, 0.4, 0.4, step=0)).image.getpixel((50, 50)) == seen


def test_a_close_up_of_a_slanted_one_gets_advice():
    pad = Sketchpad(images=[Image.new("RGB", (400, 200), "red")])
    pad.add(CloseUp(0, 0, 1, 1, image=0, rotate=10))
    with pytest.raises(DrawingError, match="slanted"):
        pad.add(CloseUp(0, 0, 0.4, 0.4, step=0))
