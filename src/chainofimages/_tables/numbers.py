"""Numbers as people type them, in a question, a table's cell or an answer."""

import re
import unicodedata
from fractions import Fraction

from chainofimages._core.errors import ChainOfImagesError, excerpt

_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
)
NUMBER_WORDS = {word: value for value, word in enumerate(_WORDS.split())}
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_WORD_VALUES = NUMBER_WORDS | {word: 10 * tens for tens, word in enumerate(_TENS, 2)}
_ONES = [word for word, value in NUMBER_WORDS.items() if 1 <= value <= 9]
IN_WORDS = rf"(?:(?:{'|'.join(_TENS)})[- ](?:{'|'.join(_ONES)})|{'|'.join(_WORD_VALUES)})\b"

DECIMAL_MARKS = (".", ",")
_CURRENCIES = (
    "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|KRW|SGD|HKD|MYR"
)
UNIT = re.compile(rf"[A-Z]{{0,3}}\$|[€£¥₹₩₽₺₪₫₱%]|{_CURRENCIES}")
_AMOUNT = re.compile(
    rf"(?P<bracket>\()?(?P<sign>[-+])? ?(?:{UNIT.pattern})? ?(?P<inner_minus>-)?"
    r"(?P<digits>(?=[.,]?\d)[\d.,][\d.,' ]*?)(?P<exponent>[eE][-+]?\d{1,3})?"
    rf" ?(?:{UNIT.pattern})?(?P<last_minus>-)?(?(bracket)\))"
)
_ACCOUNTING_ZERO = re.compile(rf"(?:{UNIT.pattern}) *-|- +(?:{UNIT.pattern})")
# Digits with a leading zero are a code, such as a part number.
_DIGITS = {
    point: re.compile(
        rf"(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{2,3}})*[{group}' ]\d{{3}})?"
        rf"(?:[{point}]\d*)?"
    )
    for point, group in (".,", ",.")
}
_INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,17})")
_FRACTION = re.compile(r"(?:(?P<whole>\d+) )?(?P<top>[^/ ]+) ?/ ?(?P<bottom>[^/ ]+)")
_LONGEST = 80  # characters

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


def decimal(text: str, point: str = ".") -> int | float | None:
    """The value of `12`, `-1,200.50`, `3e8`, `4 %` or `($350)`, where `point` is the mark."""
    if _INTEGER.fullmatch(text):
        return int(text)
    if _ACCOUNTING_ZERO.fullmatch(text):
        return 0
    match = _AMOUNT.fullmatch(text) if len(text) <= _LONGEST else None
    if not match or not _DIGITS[point].fullmatch(match["digits"]):
        return None
    digits = re.sub(rf"[^\d{point}]", "", match["digits"]).replace(",", ".")
    digits += match["exponent"] or ""
    value = int(digits) if digits.isdigit() else float(digits)
    is_negative = match["sign"] == "-" or any(match.group("bracket", "inner_minus", "last_minus"))
    return -value if is_negative else value


def read_number(text: str, point: str | None = None) -> Fraction:
    """Read a `decimal`, or `3/4`, `1 1/2` or `forty-two`. An error says why it cannot be read.

    With no `point`, a comma may be the decimal mark too, so `1,500` has two readings.
    """
    unsigned = text.strip().removeprefix("+").removeprefix("-").strip()
    sign = -1 if text.lstrip().startswith("-") else 1
    try:
        if re.fullmatch(IN_WORDS, unsigned):
            return Fraction(sign * sum(_WORD_VALUES[word] for word in re.split("[- ]", unsigned)))
        if parts := _FRACTION.fullmatch(unsigned):
            fraction = _exact(parts["top"], point) / _exact(parts["bottom"], point)
            return sign * (int(parts["whole"] or 0) + fraction)
        return sign * _exact(unsigned, point)
    except (ValueError, ZeroDivisionError):
        raise ChainOfImagesError(f"Cannot read the number {excerpt(text)}.") from None


def _exact(text: str, point: str | None) -> Fraction:
    text = re.sub(r"^0+(?=\d)", "", text)
    marks = DECIMAL_MARKS if point is None and "," in text else [point or "."]
    readings = {decimal(text, mark) for mark in marks} - {None}
    if len(readings) > 1:
        raise ChainOfImagesError(
            f"The number {text!r} is ambiguous: write {text.replace(',', '')} or "
            f"{text.replace(',', '.')}."
        )
    if not readings:
        raise ValueError(text)
    return Fraction(str(readings.pop()))
