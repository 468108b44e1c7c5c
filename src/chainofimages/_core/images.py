"""Pictures as the library passes them around: RGB on white."""

import base64
import io

from PIL import Image, ImageOps

BLANK = "The picture is blank: nothing visible was drawn."


def on_white(image: Image.Image) -> Image.Image:
    """Return an upright RGB copy, with anything transparent laid on white."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # Pillow would clip these to white instead of scaling them.
        image = image.point(lambda value: value / 256)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def is_blank(image: Image.Image) -> bool:
    """Whether an RGB picture is white all over."""
    return image.getcolors(1) == [(image.width * image.height, (255, 255, 255))]


def to_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def from_bytes(data: bytes) -> Image.Image:
    # Only plain raster formats: some of Pillow's other readers start external programs.
    return on_white(Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "WEBP"]))


def to_base64(image: Image.Image) -> str:
    return base64.b64encode(to_png(image)).decode("ascii")


def to_data_url(image: Image.Image) -> str:
    return f"data:image/png;base64,{to_base64(image)}"
