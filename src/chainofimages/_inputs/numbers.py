"""Numbers as people type them."""

import re
import unicodedata

_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
)
NUMBER_WORDS = {word: value for value, word in enumerate(_WORDS.split())}

_PLAIN = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width forms
_PLAIN |= dict.fromkeys(map(ord, "−–—‐‑‒﹣"), "-") | dict.fromkeys(map(ord, "“”"), '"')
_PLAIN |= dict.fromkeys(
    map(ord, "\ufe0e\ufe0f\ufeff\u200b\u200c\u200d\u200e\u200f\u2060\u00ad"), ""
)
_PLAIN |= {ord("⁄"): "/", ord("。"): ".", ord("…"): "...", ord("’"): "'", 0xA0: " "}


def plain(text: str) -> str:
    """Replace typeset characters with the ones on a keyboard, where the meaning is the same."""
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text)
    return re.sub("[¼-¾⅐-⅞]", lambda m: unicodedata.normalize("NFKC", m[0]), text).translate(_PLAIN)
