"""DOT's HTML-like labels as plain ones, since this build of Graphviz would print their tags."""

import html
import re

# A quoted string is passed over. A label is `<`, then text and whole tags, then `>`.
_LABEL = re.compile(r'"(?:[^"\\]|\\.)*+"|(?<==)\s*+<(?P<markup>(?:[^<>]|<[^<>]*+>)*+)>')
_LINE_BREAK = re.compile(r"(?i)<br\b[^<>]*+>|</tr>")
_NEXT_CELL = re.compile(r"(?i)</td>\s*+(?=<td)")


def with_plain_labels(dot: str) -> str:
    return _LABEL.sub(
        lambda match: match[0] if match["markup"] is None else _plain(match["markup"]), dot
    )


def _plain(markup: str) -> str:
    """A table's rows become lines."""
    lines = (
        re.sub(r"<[^<>]*+>", "", line) for line in _LINE_BREAK.split(_NEXT_CELL.sub(" | ", markup))
    )
    words = (" ".join(html.unescape(line).split()) for line in lines)
    return '"' + r"\n".join(re.sub(r'(["\\])', r"\\\1", line) for line in words if line) + '"'
