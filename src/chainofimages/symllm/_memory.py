"""Working with `memory`: the question is told a cue at a time, and each turn edits the picture."""

import re
from xml.etree import ElementTree

from chainofimages._core.errors import DrawingError
from chainofimages._svg.edits import edited
from chainofimages._svg.scan import MARKER_PATTERN, Picture, only_picture


def lines(question: str) -> list[str]:
    return [line.strip() for line in question.splitlines() if line.strip()]


def split(text: str) -> list[str]:
    """Each turn ends in a marker, but for the last."""
    ends = [marker.end() for marker in MARKER_PATTERN.finditer(text)]
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True)]


class Sheet:
    """The drawing as the turns so far have left it."""

    def __init__(self) -> None:
        self._xml = "<svg>\n</svg>"

    def write(self, text: str) -> Picture:
        """Take a whole drawing, or elements that are each an `Edit` of the one with their id.

        `<remove id="..."/>` removes that element. An edit that fails is left out, with a warning.
        """
        whole = re.search(r"<svg\b", text)
        picture = only_picture(text if whole else f'<svg id=""><g id="">{text}</g></svg>')
        warnings = list(picture.warnings)
        if whole:
            self._xml = picture.xml
            if re.search(r"</svg>\s*+<\w", text):
                warnings.append("Elements after </svg> were left out.")
        for element in [] if whole else ElementTree.fromstring(picture.xml).iterfind("*/*"):
            element.tail = None
            svg = None if element.tag == "remove" else ElementTree.tostring(element, "unicode")
            try:
                if not (name := element.get("id")):
                    raise DrawingError(f"Its <{element.tag}> has no id.")
                self._xml = edited(self._xml, name, svg)[0]
            except DrawingError as error:
                warnings.append(f"An edit was left out. {error}")
        return Picture(text, self._xml, tuple(warnings))
