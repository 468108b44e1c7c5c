"""Turn style sheets and `style` attributes into plain attributes.

The rasterizers support different selectors, and a limit on attributes would mean nothing if CSS
could override them. So neither rasterizer ever sees any CSS.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element

import cssselect2
import tinycss2

from chainofimages._core.errors import DrawingError, excerpt
from chainofimages._svg.limits import MAX_STYLE_CHARS, MAX_STYLE_MATCHES
from chainofimages._svg.values import Warn

# At most three simple parts, which keeps the cost of one match small whatever the tree's shape.
_PART = (
    r"""(?:[\w*.#-]|\[[\w="' -]++\]|:(?:root|(?:first|last|only)-child|nth-child\([\w+ -]++\)))++"""
)
_SELECTOR = re.compile(rf"{_PART}(?:\s*+[>+]\s*+{_PART})?(?:\s*+[>+]?\s*+{_PART})?")
_VARIABLE = re.compile(r"var\(\s*+(--[\w-]++)\s*+(?:,((?:[^()]|\([^()]*+\))*+))?\)")
_FONT_SIZE = re.compile(r"(?<![\d.])[\d.]++(?:px|pt|em|rem|%)")

Declarations = tuple[tuple[str, str, bool], ...]


def inline_styles(root: Element, warn: Warn) -> None:
    sheet = "".join(style.text or "" for style in root.iter("style"))
    elements = list(root.iter())
    styles = {element.get("style", "") for element in elements}
    if len(sheet) + sum(map(len, styles)) > MAX_STYLE_CHARS:
        raise DrawingError(f"The drawing has more than {MAX_STYLE_CHARS:,} characters of CSS.")
    try:
        matcher, weight, ignored = _compile(sheet)
        inline = {style: _declarations(style) for style in styles}
    except (RecursionError, ValueError):
        raise DrawingError(
            "The drawing's CSS has too deep a nesting or too long a number."
        ) from None
    if weight * len(elements) > MAX_STYLE_MATCHES:
        raise DrawingError("The drawing has too many CSS rules for its number of elements.")
    for rule in ignored:
        warn(f"Ignored the CSS rule {excerpt(rule)}.")

    found: dict[Element, list[tuple[str, str, bool]]] = {}
    if weight:
        for wrapper in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
            matches = matcher.match(wrapper)
            found[wrapper.etree_element] = [entry for match in matches for entry in match[3]]
    variables: dict[str, str] = {}
    for element in elements:
        cascade = [*found.get(element, ()), *inline[element.attrib.pop("style", "")]]
        for name, value, _ in sorted(cascade, key=lambda entry: entry[2]):
            (variables if name.startswith("--") else element.attrib)[name] = value
        for name, value in element.items():
            if "var(" in value and len(value) < 200:
                element.set(name, _VARIABLE.sub(lambda m: variables.get(m[1], m[2] or ""), value))


@lru_cache(maxsize=8)
def _compile(sheet: str) -> tuple[Any, int, list[str]]:
    matcher, weight, ignored = cssselect2.Matcher(), 0, []
    for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True):
        if rule.type != "qualified-rule":
            ignored.append("@" + getattr(rule, "at_keyword", ""))
            continue
        declarations = _declarations(rule.content)
        for text in map(str.strip, tinycss2.serialize(rule.prelude).split(",")):
            try:
                if len(text) > 200 or not _SELECTOR.fullmatch(text):
                    raise cssselect2.SelectorError(text)
                matcher.add_selector(cssselect2.compile_selector_list(text)[0], declarations)
                weight += 1 + len(declarations) // 8 + 8 * len(text.split()[1:2])
            except cssselect2.SelectorError:
                ignored.append(text)
    return matcher, weight, ignored


def _declarations(source: Any) -> Declarations:
    return tuple(
        (name, value, item.important)
        for item in tinycss2.parse_blocks_contents(source, skip_comments=True)
        if item.type == "declaration"
        for name, value in _longhands(item.name, tinycss2.serialize(item.value).strip())
    )


def _longhands(name: str, value: str) -> Iterator[tuple[str, str]]:
    value = value if len(value) <= 200 else value[:200] + "…"  # one rule may reach every element
    if name.startswith("--"):
        yield name, value
    elif name == "font":
        yield from (("fontsize", size) for size in _FONT_SIZE.findall(value)[:1])
        yield "fontweight", "bold" if "bold" in value else "normal"
    elif name == "marker":
        yield from ((f"marker{place}", value) for place in ("start", "mid", "end"))
    elif re.fullmatch(r"[A-Za-z-]+", name):
        yield name.lower().replace("-", ""), value
