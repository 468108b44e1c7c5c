"""Models' text on a terminal stays text: no control character gets through."""

import re


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())
