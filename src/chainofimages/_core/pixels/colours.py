"""A picture's own colour profile, which a viewer applies and a model cannot."""

import io
from functools import lru_cache
from typing import Any

from PIL import Image, ImageChops, ImageCms

_MODES = ("RGB", "CMYK", "L")  # in which a profile can apply
_UNSEEN = 2  # levels out of 255, by which a profile may differ from sRGB and still be left out
_LEVELS = range(0, 256, 51)


def in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An opaque picture in RGB. A profile that is broken is ignored, as viewers do."""
    if image.mode not in _MODES:
        image = image.convert("RGB")
    transform = _transform(profile, image.mode) if isinstance(profile, bytes) else None
    converted: Image.Image = transform.apply(image) if transform else image.convert("RGB")
    return converted


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> Any:
    """`None` if it would change nothing, as with the sRGB profile that most photos carry."""
    try:
        transform = ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # so that threads can share it
        )
    except (OSError, ImageCms.PyCMSError):
        return None
    colours = bytes(level for r in _LEVELS for g in _LEVELS for b in _LEVELS for level in (r, g, b))
    probe = Image.frombytes("RGB", (len(colours) // 3, 1), colours).convert(mode)
    change = ImageChops.difference(transform.apply(probe), probe.convert("RGB"))
    return transform if max(change.tobytes()) > _UNSEEN else None
