"""Turn style sheets and animations into the plain attributes of a still picture.

The rasterizers know few selectors and no variables, and a check on attributes would mean nothing
if CSS could override them.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element

import cssselect2
import tinycss2

from chainofimages._core.errors import DrawingError
from chainofimages._svg import names
from chainofimages._svg.notes import Notes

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
