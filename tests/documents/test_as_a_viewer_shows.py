"""A picture reaches the model as a viewer shows it, and its saved chain loads and holds no secret."""

import io
import random

import pytest
from PIL import Image, ImageCms, ImageDraw

from chainofimages import Chain, ChainOfImages, Sight, Sketchpad
from chainofimages._core.storage import pictures
from chainofimages.testing import ScriptedVLM

SYSTEM = ChainOfImages(vlm=ScriptedVLM("Answer: 1"))


def encoded(image, form, **options):
    image.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def saved(content, folder):
    chain = SYSTEM.run("What?", images=[content])
    chain.save(folder / "a.chain")
    assert Chain.load(folder / "a.chain").images[0].tobytes() == chain.images[0].tobytes()
    return chain.images[0], (folder / "a.chain").read_bytes()


@pytest.mark.parametrize(
    ("form", "mode"), [("PNG", "RGB"), ("PNG", "RGBA"), ("JPEG", "RGB"), ("TIFF", "RGB")]
)
def test_a_colour_profile_is_applied(tmp_path, form, mode):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    for profile, strongest in ((swapped, 2), (srgb, 0), (b"broken", 0)):
        content = encoded(Image.new(mode, (9, 9), "red"), form, icc_profile=profile)
        colour = saved(content, tmp_path)[0].getpixel((4, 4))
        assert colour[strongest] > 240 and sum(colour) < 270


@pytest.mark.parametrize("form", ["TIFF", "PNG"])
def test_a_faxs_oblong_pixels_are_made_square(tmp_path, form):
    fax = encoded(Image.new("1", (1728, 1000), 1), form, dpi=(204, 102))
    assert saved(fax, tmp_path)[0].size == (1728, 2000)


def test_a_photos_resolution_changes_nothing():
    photo = encoded(Image.new("RGB", (40, 30)), "JPEG", dpi=(144, 72))
    assert Sketchpad(images=[photo]).images[0].size == (40, 30)


def test_a_page_that_packs_very_tightly_loads(tmp_path):
    page = Image.new("1", (4962, 7014), 1)
    ImageDraw.Draw(page).text((30, 30), "Fax", 0, font_size=120)
    assert saved(encoded(page, "PNG"), tmp_path)[0].size == page.size


def test_no_comment_reaches_a_saved_chain(tmp_path):
    page = Image.new("RGB", (60, 80), "red")
    several = {"save_all": True, "append_images": [Image.new("RGB", (60, 80))]}
    comment = b"\x21\xfe\x06SECRET\x00;"
    for content in (
        encoded(page, "GIF")[:-1] + comment,
        encoded(page, "GIF", **several)[:-1] + comment,
        encoded(page, "TIFF", tiffinfo={316: "SECRET"}, **several),
        encoded(page, "TIFF", tiffinfo={65000: "SECRET"}, **several),
    ):
        assert b"SECRET" in content and b"SECRET" not in saved(content, tmp_path)[1]


@pytest.mark.parametrize("share", [Image.open, lambda file: file])
def test_threads_may_share_an_opened_image_or_file(share):
    photo = encoded(
        Image.frombytes("RGB", (600, 600), random.Random(0).randbytes(1_080_000)), "JPEG"
    )
    right = Image.open(io.BytesIO(photo)).tobytes()
    for _ in range(3):
        chains = SYSTEM.run_many([{"question": "What?", "images": [share(io.BytesIO(photo))]}] * 8)
        assert [chain.images[0].tobytes() == right for chain in chains] == [True] * 8


def test_saving_scales_each_photo_only_once(monkeypatch):
    rng, scaled = random.Random(0), []
    photos = [
        Image.frombytes("RGB", (40, 30), rng.randbytes(3600)).resize((900, 675)) for _ in range(6)
    ]
    system = ChainOfImages(vlm=ScriptedVLM("Answer: 1"), sight=Sight(max_side=800))
    chain = system.run("What?", images=[encoded(photo, "JPEG") for photo in photos])
    scale = pictures.scaled
    monkeypatch.setattr(pictures, "scaled", lambda *given: scaled.append(1) or scale(*given))
    assert sum("made" in entry for entry in chain.to_dict()["pictures"]) == len(scaled) == 6
