"""Change one element of a repaired drawing."""

from xml.etree import ElementTree

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._svg.scan import only_picture

_LISTED = 30


def edited(xml: str, id: str, svg: str | None) -> tuple[str, tuple[str, ...]]:
    """The drawing with its element `id` replaced, added or removed, and any warnings."""
    root = ElementTree.fromstring(xml)
    id = id.removeprefix("#")
    places = ((parent, index) for parent in root.iter() for index in range(len(parent)))
    place = next(((parent, i) for parent, i in places if parent[i].get("id") == id), None)
    parent, index = place or (root, len(root))
    if not (svg or "").strip():
        if place is None:
            ids = [name for element in root.iter() if (name := element.get("id"))][:_LISTED]
            raise DrawingError(
                f"No element has the id {excerpt(id)}. The ids are: "
                f"{', '.join(ids)[:600] or 'none'}."
            )
        del parent[index]
        return _text(root), ()
    group, warnings = elements_in(svg or "")
    if not len(group):
        raise DrawingError(f"An edit needs SVG elements, not {excerpt(svg or '')}.")
    new = group[0] if len(group) == 1 else group
    new.set("id", id)
    new.tail = parent[index].tail if place else None
    parent[index : index + 1] = [new]
    return _text(root), warnings


def elements_in(svg: str) -> tuple[ElementTree.Element, tuple[str, ...]]:
    """Loose elements, repaired and put in a group, and any warnings."""
    # Without attributes, the scanner would take these tags for a mere mention.
    picture = only_picture(f'<svg id=""><g id="">{svg}</g></svg>')
    return ElementTree.fromstring(picture.xml)[0], picture.warnings


def _text(root: ElementTree.Element) -> str:
    root.text = root.text or "\n"  # or an emptied root would lose the end tag that it goes on from
    return ElementTree.tostring(root, "unicode")
