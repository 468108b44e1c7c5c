"""What a model is told about the sketchpad, whether it draws in its replies or with tools."""

from collections.abc import Mapping

from PIL.Image import Image

from chainofimages._core.messages import caption
from chainofimages._core.values import Step

OVERLAY = (
    'To box, number or connect things on an attached image, start an SVG with <image href="'
    "attachment:0\"/>. With no viewBox, its coordinates are that image's pixels. Add <grid/> to "
    "see labelled coordinates."
)


def attachments(images: Mapping[int, Image]) -> str:
    return " ".join(
        f"Attached image {number + 1} is attachment:{number}, of {image.width} × {image.height} "
        "pixels."
        for number, image in images.items()
    )


def about(step: Step, number: int) -> str:
    """A picture's caption with its size, and what was dropped from its drawing."""
    size = f"{step.image.width} × {step.image.height} pixels"
    return " ".join([f"{caption(step, number).removesuffix(':')} ({size}).", *step.warnings])
