"""The sketchpad as three tools: what a model is told of each, and what its calls mean."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from PIL.Image import Image

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._core.values import CloseUp, Edit, Table
from chainofimages._inputs.tables import in_words
from chainofimages._protocols import Figure, Language
from chainofimages._sketchpad import guide

_SIDES = ("left", "top", "right", "bottom")
_PICTURE = "The number of an earlier picture. By default, the latest whole drawing."
# For each tool and argument: its JSON type, whether it is required, and its description.
_ARGUMENTS = {
    "draw": {
        "source": ("string", True, "The whole drawing."),
        "language": ("string", False, "By default svg."),
    },
    "edit": {
        "id": ("string", True, "The element's id. A new id adds an element on top."),
        "svg": ("string", False, "The new element. Leave it out to remove the old one."),
        "picture": ("integer", False, _PICTURE),
    },
    "zoom": dict.fromkeys(_SIDES, ("number", True, "A fraction from 0 to 1."))
    | {
        "picture": ("integer", False, _PICTURE),
        "image": ("integer", False, "Instead of a picture: the N of attachment:N."),
    },
}
_TYPES: dict[str, Any] = {"string": str, "integer": int, "number": float}


class Tool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


def definitions(
    languages: Sequence[Language], images: Mapping[int, Image], data: Mapping[str, Table]
) -> list[Tool]:
    draw = [
        "Draw a picture and look at it. No code is run.",
        "svg: One complete <svg> with a viewBox. Give ids to elements that you may want to edit.",
        *(f"{language.name}: {language.guide}" for language in languages),
        f"{guide.attachments(images)} {guide.OVERLAY}" if images else "",
        in_words(data, whole=False).strip(),
    ]
    descriptions = {
        "draw": "\n\n".join(filter(None, draw)),
        "edit": "Replace, add or remove one element of a drawing, and look at the result.",
        "zoom": "Look closely at a region of a picture, of an earlier close-up, or of an attached "
        f"image, at full detail. The origin is the top left corner. {guide.attachments(images)}",
    }
    found = []
    for name, arguments in _ARGUMENTS.items():
        properties: dict[str, dict[str, Any]] = {
            key: {"type": kind, "description": text} for key, (kind, _, text) in arguments.items()
        }
        if "language" in properties:
            properties["language"]["enum"] = ["svg", *(language.name for language in languages)]
        required = [key for key, (_, needed, _) in arguments.items() if needed]
        schema = {"type": "object", "properties": properties, "required": required}
        found.append(
            Tool(name, descriptions[name].strip(), schema | {"additionalProperties": False})
        )
    return found


def item_of(name: str, arguments: object) -> str | Figure | Edit | CloseUp:
    if name not in _ARGUMENTS:
        raise DrawingError(
            f"There is no tool {excerpt(str(name))}. There are: {', '.join(_ARGUMENTS)}."
        )
    given = _checked(name, arguments)
    step = given["picture"] - 1 if "picture" in given else None
    if name == "zoom":
        return CloseUp(*(given[side] for side in _SIDES), image=given.get("image"), step=step)
    if name == "edit":
        return Edit(given["id"], given.get("svg"), step=step)
    return Figure(given["source"], given.get("language") or "svg")


def _checked(name: str, arguments: object) -> dict[str, Any]:
    try:
        arguments = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError) as error:
        raise DrawingError(f"The arguments are not valid JSON: {error}") from None
    if not isinstance(arguments, Mapping):
        raise DrawingError("The arguments must be one JSON object.")
    known, given = _ARGUMENTS[name], {k: v for k, v in arguments.items() if v is not None}
    for key, value in given.items():
        if key not in known:
            raise DrawingError(
                f"{name} has no argument {excerpt(str(key))}. It has: {', '.join(known)}."
            )
        kind = known[key][0]
        try:  # Models quote numbers, and give a JSON source as an object.
            text = value if isinstance(value, str) else json.dumps(value)
            given[key] = _TYPES[kind](text.removesuffix(".0") if kind == "integer" else text)
        except (ValueError, TypeError, RecursionError):
            raise DrawingError(f"{key} must be a JSON {kind}, not {value!r:.60}.") from None
    if missing := [key for key, (_, needed, _) in known.items() if needed and key not in given]:
        raise DrawingError(f"{name} needs {', '.join(missing)}.")
    return given
