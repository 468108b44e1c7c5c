"""Working with `memory`: the question is told a cue at a time, and each turn edits the picture."""

import re
from xml.etree import ElementTree

from chainofimages import DrawingError
from chainofimages._svg.edits import edited, elements_in
from chainofimages._svg.scan import MARKER_PATTERN, Picture, only_picture


def lines(question: str) -> list[str]:
    return [line.strip() for line in question.splitlines() if line.strip()]


def split(text: str) -> list[str]:
    """Each turn ends in a marker, but for the last."""
    ends = [marker.end() for marker in MARKER_PATTERN.finditer(text)]
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True)]


class EditedSvg:
    """The drawing as the turns so far have left it."""

    def __init__(self) -> None:
        self.svg = "<svg>\n</svg>"

    def write(self, text: str) -> list[str]:
        """Apply one turn, which is a whole drawing or edits. Returns what could not be applied."""
        if re.search(r"<svg\b", text):
            return self._replace(text)
        return self._edit(text)

    def picture(self) -> Picture:
        """The drawing is well-formed already, so the loop need not scan it again."""
        return Picture("", self.svg, warnings=())

    def _replace(self, text: str) -> list[str]:
        picture = only_picture(text)
        self.svg = picture.xml
        warnings = list(picture.warnings)
        if re.search(r"</svg>\s*+<\w", text):
            warnings.append("Elements after </svg> were left out.")
        return warnings

    def _edit(self, text: str) -> list[str]:
        """Each element replaces the one with its id, and `<remove id="..."/>` removes that one."""
        group, warnings = elements_in(text)
        failures = list(warnings)
        for element in group:
            element.tail = None
            svg = None if element.tag == "remove" else ElementTree.tostring(element, "unicode")
            try:
                if not (name := element.get("id")):
                    raise DrawingError(f"Its <{element.tag}> has no id.")
                self.svg, _ = edited(self.svg, name, svg)
            except DrawingError as error:
                failures.append(f"An edit was left out. {error}")
        return failures
