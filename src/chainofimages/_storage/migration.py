"""Bring a chain's record from version 1 or 2 to version 3."""

import re
from typing import Any

# Those versions did not say which warnings were faults. These are how theirs began.
_FAULT = re.compile(
    r"The drawing was cut off|Dropped the (?!element <script)|A shape stops early|No font has"
    r"|CairoSVG cannot|Ignored (?!the CSS rule '@)|A <\w+> lies off|The prompt was cut"
)
# They also cached results that are errors today, with one of these warnings.
UNSOUND = re.compile(
    r"The prompt was cut|The reply may have broken off|The model saw only .*s\)\.$"
)


def to_version_3(data: dict[str, Any]) -> dict[str, Any]:
    """The earlier versions kept each picture where it was used, and no tables or messages."""
    images, steps = data["images"], data["steps"]
    return data | {
        "pictures": [*images, *(step["image"] for step in steps)],
        "images": list(range(len(images))),
        "steps": [_step(step, place) for place, step in enumerate(steps, len(images))],
        "earlier_steps": [],
        "data": {},
        "messages": [],
    }


def _step(step: dict[str, Any], place: int) -> dict[str, Any]:
    return step | {
        "image": place,
        "faults": [warning for warning in step["warnings"] if _FAULT.match(warning)],
        "caption": _caption(step),
        "words": "",
        "drawing": None if step["region"] else step["svg"],
    }


def _caption(step: dict[str, Any]) -> str:
    region = step["region"]
    if not region:
        return "the scene" if step["svg"] is None else "the drawing so far"
    if region.get("image") is not None:
        whole = f"attachment:{region['image']}"
    elif region.get("step") is not None:
        whole = f"picture {region['step'] + 1}"
    else:
        whole = "the drawing"
    spans = "{left:.0%} to {right:.0%} across and {top:.0%} to {bottom:.0%} down".format(**region)
    return f"a close-up of {whole}, {spans}"
