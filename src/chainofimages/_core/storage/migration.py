"""What lets the chains, caches and results of earlier releases open, replay and resume."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from chainofimages._core.values import Step

Json = dict[str, Any]

# Versions 1 and 2 did not say which warnings were faults. These are how theirs began.
_FAULT = re.compile(
    r"The drawing was cut off|Dropped the (?!element <script)|A shape stops early|No font has"
    r"|CairoSVG cannot|Ignored (?!the CSS rule '@)|A <\w+> lies off|The prompt was cut"
)
# They also cached results that are errors today, with one of these warnings.
_UNSOUND = re.compile(
    r"The prompt was cut|The reply may have broken off|The model saw only .*s\)\.$"
)
# Before version 4, only its caption told a picture that was made from a user's own.
_CAPTION = re.compile(r"Picture \d+(?::$|[,.] | \(\d+ × )")
_NAMESPACE = ' xmlns="http://www.w3.org/2000/svg"'
_BLANK = "The picture is blank"
# Version 1 of caches and results left these out of a backend's identity.
_ADDED_IN_2 = re.compile(r", \*\*\{'(?:api_version|device)': '[^']*'\}(?=\))")
# Before version 4, an identity showed the value of a setting that was not set.
_UNSET = {
    ", rasterizer=None, ": ", rasterizer=Resvg(), ",
    ", size=None, max_steps": ", size=448, max_steps",
    "draw_prompt=None": "draw_prompt='Before you answer, draw what the question describes as one "
    "SVG with a viewBox. You may add auxiliary lines. Stop after </svg>, and you will be shown "
    "the picture.'",
}
_LATER_COLUMNS = {"id": "", "input_tokens": 0, "calls": 0, "warnings": [], "retry": False}
_LATER_COLUMNS |= {"drawn_right": None}


def current_chain(data: Json) -> Json:
    if data["version"] < 3:
        data = _to_version_3(data)
    if data["version"] < 4:
        data = _to_version_4(data)
    if data["version"] < 5:
        data = data | {"said": [], "history": [], "earlier_images": 0, "notes": {}}
    return data


def _to_version_4(data: Json) -> Json:
    return data | {
        "earlier_steps": list(map(_step_of_version_4, data["earlier_steps"])),
        "steps": list(map(_step_of_version_4, data["steps"])),
        "messages": [turn | {"made": _made(turn["content"])} for turn in data["messages"]],
        "transcript": "",
        "recognised": [],
    }


def _step_of_version_4(step: Json) -> Json:
    return step | {
        # One that began in version 1 or 2 is a cleaned drawing, which alone has a namespace.
        "drawing": step["drawing"] and step["drawing"].replace(_NAMESPACE, "", 1),
        "scene": step["text"] if step["svg"] is None and not step["region"] else None,
        "is_blank": any(warning.startswith(_BLANK) for warning in step["warnings"]),
        "usage": {},
    }


def _made(content: str | list[str | int]) -> list[int]:
    """In a stored message, a picture is a number."""
    return [
        place
        for place in range(1, 0 if isinstance(content, str) else len(content))
        if isinstance(content[place], int) and _CAPTION.match(str(content[place - 1]))
    ]


def _to_version_3(data: Json) -> Json:
    """The earlier versions kept each picture where it was used, and no tables or messages."""
    images, steps = data["images"], data["steps"]
    return data | {
        "pictures": [*images, *(step["image"] for step in steps)],
        "images": list(range(len(images))),
        "steps": [_step_of_version_3(step, place) for place, step in enumerate(steps, len(images))],
        "earlier_steps": [],
        "data": {},
        "messages": [],
    }


def _step_of_version_3(step: Json, place: int) -> Json:
    return step | {
        "image": place,
        "faults": [warning for warning in step["warnings"] if _FAULT.match(warning)],
        "caption": _caption(step),
        "words": "",
        "drawing": None if step["region"] else step["svg"],
    }


def _caption(step: Json) -> str:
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


def drawing_of_close_up(steps: Sequence[Step], index: int) -> int | None:
    """The step that a close-up is of. Before version 3, one of the latest drawing named none."""
    region = steps[index].region
    if region and region.step is None and region.image is None:
        drawings = (earlier for earlier in range(index) if steps[earlier].drawing is not None)
        return max(drawings, default=None)
    return region.step if region else None


def cache_names(name: str, current_version: int) -> list[tuple[str, int]]:
    """Each name that a backend's entries may be filed under, with the last version that used it."""
    return [(name, current_version), (_ADDED_IN_2.sub("", name), 1)]


def may_replay(version: int, warnings: Iterable[str]) -> bool:
    return version >= 3 or not any(map(_UNSOUND.match, warnings))


def comparable_settings(settings: Json, stored: Mapping[str, Any], version: int) -> Json:
    """An evaluation's settings as that version of the results would have written them."""
    settings = dict(settings)
    for name, value in settings.items():
        if version < 4 and isinstance(value, str):
            for unset, shown in _UNSET.items():
                value = value.replace(unset, shown)
            settings[name] = _ADDED_IN_2.sub("", value) if version == 1 else value
    if version == 1:  # It recorded neither.
        settings |= {name: stored.get(name) for name in ("scorer", "measure")}
    return settings


def current_result(row: Json) -> Json:
    row = _LATER_COLUMNS | row
    if row["calls"] and not row["tokens"] and not row["error"]:  # Version 2 wrote unknown as 0.
        row["tokens"] = row["input_tokens"] = None
    return row
