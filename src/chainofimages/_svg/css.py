"""Turn style sheets and `style` attributes into plain attributes.

The rasterizers know few selectors and no variables, and a check on attributes would mean nothing
if CSS could override them.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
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
_LONGEST_VARIABLE = 1000

Declaration = tuple[str, str, bool]  # a name, a value, and whether it is important


def inline_styles(root: Element, notes: Notes) -> None:
    try:
        matcher, ignored = _compile("".join(style.text or "" for style in root.iter("style")))
        styles = {text: _declarations(text) for text in {e.get("style", "") for e in root.iter()}}
    except (RecursionError, ValueError):
        raise DrawingError(
            "The drawing's CSS has too deep a nesting or too long a number."
        ) from None
    for rule in ignored:
        note = notes.warn if rule.startswith("@") else notes.fault  # Those only bring fonts.
        note("Ignored the CSS rule {text}.", text=rule)
    found = _matched(root, matcher) if matcher else {}

    def apply(element: Element, variables: dict[str, str]) -> None:
        cascade = [*found.get(element, ()), *styles[element.attrib.pop("style", "")]]
        chosen = {name: value for name, value, _ in sorted(cascade, key=lambda entry: entry[2])}
        if own := {name: chosen.pop(name) for name in list(chosen) if name.startswith("--")}:
            variables = variables | {name: _resolved(v, variables | own) for name, v in own.items()}
        for name, value in (element.attrib | chosen).items():
            if name in chosen or name not in names.ONLY_IN_STYLE:
                element.set(name, _resolved(value, variables) if "var(" in value else value)
            else:
                del element.attrib[name]
        for child in element:
            apply(child, variables)

    apply(root, {})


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
    return _VARIABLE.sub(lambda m: variables.get(m[1], m[2] or "")[:_LONGEST_VARIABLE], value)


@lru_cache(maxsize=8)
def _compile(sheet: str) -> tuple[Any, list[str]]:
    matcher, ignored = None, []
    for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True):
        if rule.type == "qualified-rule":
            matcher = matcher or cssselect2.Matcher()
            declarations = _declarations(rule.content)
            with suppress(cssselect2.SelectorError):
                for selector in cssselect2.compile_selector_list(rule.prelude):
                    matcher.add_selector(selector, declarations)
                continue
            ignored.append(tinycss2.serialize(rule.prelude).strip())
        elif (keyword := getattr(rule, "lower_at_keyword", "")) in ("import", "font-face"):
            ignored.append(f"@{keyword}")
    return matcher, ignored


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
