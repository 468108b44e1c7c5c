"""Turn what only a browser or this library draws into plain SVG: CSS, HTML labels and `<grid/>`.

The rasterizers know few selectors and no variables, and a check on attributes would mean nothing
if CSS could override them.
"""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import cssselect2
import tinycss2
from PIL import ImageColor

from chainofimages._core.documents import Region
from chainofimages._core.errors import DrawingError
from chainofimages._svg import names, values
from chainofimages._svg.notes import Notes
from chainofimages._svg.values import spell, ticks

_VARIABLE = re.compile(r"var\(\s*+(--[\w-]++)\s*+(?:,((?:[^()]|\([^()]*+\))*+))?\)")
_FONT = re.compile(r"(?<![\d.])([\d.]++(?:px|pt|r?em|%))(?:\s*+/\s*+\S++)?\s*+(.*)", re.DOTALL)
_ARGUMENT = r"(?:[^(),]|\([^()]*+\))*+"
_LIGHT_DARK = re.compile(rf"light-dark\(({_ARGUMENT}),{_ARGUMENT}\)")
_BASELINE = "dominant-baseline"
_BRING_FONTS = ("@import", "@font-face")
# What a picture on white paper is, and what it is not.
_OUR_MEDIA = re.compile(r"all|(?:only)?screen|(?:screenand)?\(prefers-color-scheme:light\)")
_OTHER_MEDIA = re.compile(r"print|(?:screenand)?\(prefers-(?:color-scheme:dark|reduced-motion.*)\)")
_LONGEST_VARIABLE = 1000
Declaration = tuple[str, str, bool]  # a name, a value, and whether it is important
_ANIMATIONS = ("animate", "set", "animatetransform")
_SIZES = ("r", "width", "height")
_UNSET = dict.fromkeys(_SIZES, "0") | {"d": "", "points": ""}
_ZERO = r"0*\.?0*(?:%|px)?"
# For each attribute, the values with which its element cannot be seen.
_HIDING = {
    **dict.fromkeys((*_SIZES, "opacity", "fill-opacity", "stroke-opacity", "stroke-width"), _ZERO),
    **dict.fromkeys(("fill", "stroke", "display"), "none|transparent"),
    **dict.fromkeys(("d", "points"), ""),
    "visibility": "hidden|collapse",
    "stroke-dashoffset": rf"(?!{_ZERO}$).+",
    "transform": rf".*scale[XY]?\({_ZERO}[ ,)].*",
}
_ANIMATED_BY_CSS = ("opacity", "visibility", "stroke-dashoffset", "transform", *_SIZES)
_BLOCKS = ("br", "div", "p", "li", "h1", "h2", "h3")
_PLAIN_TAGS = {*_BLOCKS, "foreignObject", "body", "span", "font", "label", "b", "i", "strong", "em"}
_PLAIN_TAGS |= {"u", "a", "code", "ul", "style"}
_LIGHT = 170  # out of 255
_LINE, _LETTER = 1.2, 0.5  # the height and the mean width, in font sizes
_LINES = 10  # at most, along the longer side


def inline_styles(root: Element, notes: Notes) -> None:
    try:
        matcher, ignored = _compile("".join(style.text or "" for style in root.iter("style")))
        styles = {text: _declarations(text) for text in {e.get("style", "") for e in root.iter()}}
    except (RecursionError, ValueError):
        raise DrawingError(
            "The drawing's CSS has too deep a nesting or too long a number."
        ) from None
    for rule in ignored:
        note = notes.warn if rule in _BRING_FONTS else notes.fault
        note("Ignored the CSS rule {text}. Put plain attributes on each shape.", text=rule)
    found = _matched(root, matcher) if matcher else {}

    def apply(element: Element, variables: dict[str, str], *, in_html: bool) -> None:
        cascade = [*found.get(element, ()), *styles[element.attrib.pop("style", "")]]
        chosen = {name: value for name, value, _ in sorted(cascade, key=lambda entry: entry[2])}
        if own := {name: chosen.pop(name) for name in list(chosen) if name.startswith("--")}:
            variables = variables | {name: _resolved(v, variables | own) for name, v in own.items()}
        if not in_html:
            _note_unknown(chosen, element, notes)
        for name, value in (element.attrib | chosen).items():
            if name in chosen or name not in names.ONLY_IN_STYLE:
                element.set(name, _resolved(value, variables) if "(" in value else value)
            else:
                del element.attrib[name]
        for child in element:
            if _BASELINE in element.attrib:  # resvg does not hand it down.
                child.attrib.setdefault(_BASELINE, element.attrib[_BASELINE])
            apply(child, variables, in_html=in_html or element.tag == "foreignObject")

    apply(root, {}, in_html=False)


def _note_unknown(styles: dict[str, str], element: Element, notes: Notes) -> None:
    """We know what we draw as a browser does. Anything else could change the picture."""
    is_transformed = "transform" in styles or "transform" in element.attrib
    for name, value in styles.items():
        is_idle = value in ("none", "normal") or (name == "transform-box" and not is_transformed)
        is_a_css_shape = name == "clip-path" and "(" in value and "url(" not in value
        if is_a_css_shape or not (is_idle or names.is_known_css(name)):
            notes.fault(
                "The CSS property {name} is not drawn. Use SVG's own attributes, such as "
                'transform="rotate(angle x y)".',
                name=name,
            )


def _matched(root: Element, matcher: Any) -> dict[Element, list[Declaration]]:
    """What the style sheet declares for each element, from the weakest rule to the strongest."""
    found: dict[Element, list[Declaration]] = {}
    for wrapper in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
        found[wrapper.etree_element] = []
        for _, _, pseudo_element, declarations in matcher.match(wrapper):
            if not pseudo_element:
                found[wrapper.etree_element] += declarations
    return found


def _resolved(value: str, variables: dict[str, str]) -> str:
    value = _VARIABLE.sub(lambda m: variables.get(m[1], m[2] or "")[:_LONGEST_VARIABLE], value)
    return _LIGHT_DARK.sub(r"\1", value)


@lru_cache(maxsize=8)
def _compile(sheet: str) -> tuple[Any, list[str]]:
    matcher, ignored = None, []
    for rule in _rules_in(sheet):
        selectors = tinycss2.serialize(rule.prelude).strip()
        if rule.type == "at-rule":
            name = f"@{rule.lower_at_keyword}"
            ignored.append(name if name in _BRING_FONTS else f"{name} {selectors}")
            continue
        if any(token.type == "{} block" for token in rule.content):
            ignored.append(f"nested in {selectors}")
        matcher = matcher or cssselect2.Matcher()
        declarations = _declarations(rule.content)
        try:
            for selector in cssselect2.compile_selector_list(rule.prelude):
                matcher.add_selector(selector, declarations)
        except cssselect2.SelectorError:
            ignored.append(selectors)
    return matcher, ignored


def _rules_in(sheet: Any) -> Iterator[Any]:
    """Those that may apply to a still picture on white."""
    for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True):
        keyword = getattr(rule, "lower_at_keyword", "")
        if rule.type == "error" or keyword.endswith(("keyframes", "charset", "namespace")):
            continue
        query = "".join(tinycss2.serialize(rule.prelude).lower().split())
        if keyword == "media" and _OUR_MEDIA.fullmatch(query):
            yield from _rules_in(rule.content or "")
        elif not (keyword == "media" and _OTHER_MEDIA.fullmatch(query)):
            yield rule


def _declarations(source: Any) -> list[Declaration]:
    return [
        (name, value, item.important)
        for item in tinycss2.parse_blocks_contents(source, skip_comments=True)
        if item.type == "declaration"
        for name, value in _longhands(item.name, tinycss2.serialize(item.value).strip())
    ]


def _longhands(name: str, value: str) -> Iterator[tuple[str, str]]:
    if name.startswith("--"):
        yield name, value
    elif name == "font" and (size := _FONT.search(value)):
        yield from (("font-size", size[1]), ("font-family", size[2]))
        yield (
            "font-weight",
            "bold" if re.search("bold|[6-9]00", value[: size.start()]) else "normal",
        )
    elif name == "marker":
        yield from ((f"marker-{place}", value) for place in ("start", "mid", "end"))
    elif name == "white-space" and value.startswith("pre"):
        yield names.SPACE, "preserve"
    else:
        yield names.attribute(name), value


def note_hidden_shapes(root: Element, notes: Notes) -> None:
    """Call this once styles are attributes, and before the animations are dropped."""
    ids = {element.get("id"): element for element in root.iter()}
    for parent in root.iter():
        if {"animation", "animation-name"} & parent.attrib.keys():
            _note(parent, [name for name in _ANIMATED_BY_CSS if name in parent.attrib], notes)
        shape = None  # Repair has made each shape empty, so its animations come after it.
        for child in parent:
            if child.tag not in _ANIMATIONS:
                shape = child if child.tag in names.SHAPES or child.tag == "use" else None
                continue
            name = names.attribute(child.get("attributename", ""))
            for target in (ids.get(child.get("href", "")[1:]), shape, parent):
                if target is not None:
                    _note(target, [name], notes)


def _note(target: Element, animated: list[str], notes: Notes) -> None:
    unset = _UNSET if target.tag in names.SHAPES else {}
    for name in animated:
        value = target.get(name, unset.get(name))
        if name in _HIDING and value is not None and re.fullmatch(_HIDING[name], value.strip()):
            notes.fault("A <{tag}> shows only in an animation.", tag=target.tag)


def replace_labels(element: Element, notes: Notes, em: float = 16) -> None:
    em = _length(element, "font-size", em, em)
    if element.tag == "switch" and element.find("a/text") is not None:
        # draw.io ends with a notice for viewers that cannot show its labels.
        element[:] = [] if "#Extensibility" in element[0].get("requiredFeatures", "") else element
    for index, child in enumerate(element):
        if child.tag == "foreignObject":
            if not all(map(_is_plain, child.iter())):
                notes.fault("HTML in a <foreignObject> is not drawn. Write the label in <text>.")
            element[index] = _label(
                child, em, element.find("text") if element.tag == "switch" else None
            )
        else:
            replace_labels(child, notes, em)


def _is_plain(element: Element) -> bool:
    """Whether it means the same as plain dark words on the paper."""
    is_struck_or_hidden = "line-through" in element.get("text-decoration", "")
    is_struck_or_hidden |= element.get("display") == "none" or "grid" in element.get("display", "")
    has_ground = {"background", "background-color"} & element.attrib.keys()
    with suppress(ValueError):
        colours = [values.colour(x.attrib["color"]) for x in element.iter() if "color" in x.attrib]
        if has_ground and any(sum(ImageColor.getrgb(x)[:3]) > 3 * _LIGHT for x in colours):
            return False
    is_raised = element.get("vertical-align") in ("super", "sub")
    return element.tag in _PLAIN_TAGS and not is_struck_or_hidden and not is_raised


def _label(box: Element, em: float, fallback: Element | None) -> Element:
    lines = [" ".join(line.split()) for line in "".join(_words(box)).split("\0") if line.strip()]
    style = {name: value for inner in box.iter() for name, value in inner.items()}
    for inner in box.iter():
        em = _length(inner, "font-size", em, em)
    x, y, width, height = (_length(box, name, 0) for name in ("x", "y", "width", "height"))
    if box.get("width") == "100%" and len(box):  # draw.io places a label by its margins
        x, y, width = (_length(box[0], name, 0) for name in ("margin-left", "padding-top", "width"))
        height = float("inf")
    if (columns := int(width / em / _LETTER)) > 3:
        wrapped = [
            part for line in lines for part in textwrap.wrap(line, columns, break_long_words=False)
        ]
        lines = wrapped if len(wrapped) * _LINE * em <= height else lines
    anchor = "middle" if fallback is None else fallback.get("text-anchor", "start")
    x += width * {"start": 0, "end": 1}.get(anchor, 0.5)
    y += (height / 2 if height < float("inf") else 0) + em * (0.35 - _LINE * (len(lines) - 1) / 2)
    kept: dict[str, str] = {
        name: box.attrib[name] for name in ("id", "transform") if name in box.attrib
    }
    kept |= {name: style[name] for name in ("font-weight", "font-style") if name in style}
    kept |= {"fill": style.get("color", "currentColor"), "stroke": "none", "text-anchor": anchor}
    group = Element("g", kept | {"font-size": values.spell(em)})
    for row, line in enumerate(lines):
        baseline = y + row * _LINE * em
        SubElement(group, "text", x=values.spell(x), y=values.spell(baseline)).text = line
    return group


def _words(element: Element) -> Iterator[str]:
    if element.tag not in ("style", "script"):
        yield _line_break(element) + (element.text or "")
        for child in element:
            yield from _words(child)
            yield _line_break(child) + (child.tail or "")


def _line_break(element: Element) -> str:
    return "\0" if element.tag in _BLOCKS else ""


def _length(element: Element, name: str, default: float, em: float = 0) -> float:
    with suppress(ValueError):
        return values.length(element.get(name, ""), em, em) or default
    return default


def draw_grid(element: Element, frame: Region) -> None:
    side = max(frame.width, frame.height)
    unit = side / 448  # so that the labels have the same size in any frame
    element.tag, element.attrib = "g", {"font-size": "12", "text-anchor": "start"}
    element.set("transform", f"translate({spell(frame.left, frame.top)}) scale({spell(unit)})")
    lines, labels = "", []
    for across, low, high in ((True, frame.left, frame.right), (False, frame.top, frame.bottom)):
        for value in ticks(low, high, side, _LINES):
            at, text = (value - low) / unit, f"{value:.7g}"
            lines += f"M{at:.2f} 0v448" if across else f"M0 {at:.2f}h448"
            labels.append((at + 2, 12.0, text) if across else (2.0, at - 3, text))
    for colour, width in (("#ffffff", "2.2"), ("#d6006e", "0.8")):
        pen = {"fill": "none", "stroke": colour, "stroke-width": width, "stroke-opacity": ".7"}
        SubElement(element, "path", pen, d=lines)
    for paint in (
        {"stroke": "#ffffff", "stroke-width": "3"},
        {"stroke": "none", "fill": "#a30054"},
    ):
        for x, y, text in labels:
            SubElement(element, "text", paint, x=spell(x), y=spell(y)).text = text
