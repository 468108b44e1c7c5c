"""What a model sees of a picture, and how it writes a box."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from PIL import Image

Boxes = Literal["fractions", "thousandths", "pixels"]


@dataclass(frozen=True, kw_only=True)
class Sight:
    """What a model sees, and how it writes a box. A larger picture is scaled down for it."""

    boxes: Boxes = "fractions"
    """`"fractions"`, `"thousandths"`, or `"pixels"` of the picture as it was sent."""
    max_side: int | None = None
    max_pixels: int | None = None

    def __post_init__(self) -> None:
        if self.boxes not in get_args(Boxes):
            raise ValueError(
                f"boxes must be one of {', '.join(get_args(Boxes))}, not {self.boxes!r}."
            )
        for name, limit in (("max_side", self.max_side), ("max_pixels", self.max_pixels)):
            if limit is not None and not limit >= 1:
                raise ValueError(f"{name} must be at least 1, not {limit!r}.")

    def size_of(self, image: Image.Image) -> tuple[int, int]:
        """The width and height at which the model sees `image`."""
        width, height = image.size
        scale = min(
            (self.max_side or math.inf) / max(width, height),
            math.sqrt((self.max_pixels or math.inf) / (width * height)),
        )
        if scale >= 1:
            return image.size
        # Rounding down keeps within the limits. The small amount undoes the division's own error.
        return max(int(width * scale + 1e-6), 1), max(int(height * scale + 1e-6), 1)

    def fit(self, image: Image.Image) -> Image.Image:
        """`image` as the model sees it. One that is small enough is returned as it is."""
        size = self.size_of(image)
        return image if size == image.size else scaled(image, size)


def scaled(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    return image.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)


UNLIMITED = Sight()
# Each has sizes that all of its service's models take without scaling them again.
OPENAI = Sight(boxes="thousandths", max_side=2048, max_pixels=2_400_000)  # 2,500 patches of 32 px
ANTHROPIC = Sight(boxes="pixels", max_side=1568, max_pixels=1_150_000)
ANY_SERVICE = Sight(max_side=ANTHROPIC.max_side, max_pixels=ANTHROPIC.max_pixels)

BY_FORMAT = {
    "openai": OPENAI,
    "openai-responses": OPENAI,
    "anthropic": ANTHROPIC,
    "transformers": UNLIMITED,
}
