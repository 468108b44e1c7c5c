"""Numbers and formulas as people write them. A formula is walked in floats, and never run."""

import ast
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from chainofimages._core.errors import ChainOfImagesError, DrawingError, excerpt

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
_MAX_CHARS = 1000
_NESTED_FRACTIONS, _LARGEST_ROOT = 4, 99
_FROM_MATH = "sin cos tan asin acos atan sinh cosh tanh exp log log2 log10 sqrt cbrt floor ceil erf"
FUNCTIONS: dict[str, Callable[..., float]] = {n: getattr(math, n) for n in _FROM_MATH.split()}
FUNCTIONS |= {"arcsin": math.asin, "arccos": math.acos, "arctan": math.atan, "ln": math.log}
FUNCTIONS |= {"abs": abs, "min": min, "max": max, "sign": lambda x: (x > 0) - (x < 0)}
FUNCTIONS |= {"sec": lambda x: 1 / math.cos(x), "csc": lambda x: 1 / math.sin(x)}
FUNCTIONS |= {"cot": lambda x: 1 / math.tan(x)}
_CONSTANTS = {"pi": math.pi, "e": math.e, "deg": math.pi / 180}
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.Pow: lambda base, exponent: _power(base, exponent),
    ast.Mod: operator.mod, ast.USub: operator.neg, ast.UAdd: operator.pos,
}  # fmt: skip
_NOT_ARITHMETIC = (ast.Tuple, ast.Starred, ast.keyword, ast.FloorDiv)
_NAMES = "|".join(sorted([*FUNCTIONS, *_CONSTANTS], key=len, reverse=True))
_TOKEN = rf"\s*+(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|{_NAMES}|\*\*|[-+*/%(),LETTERS])"
_SIGNS = str.maketrans(
    {"^": "**", "×": "*", "·": "*", "⋅": "*", "÷": "/", "π": " pi ", "°": " deg ", "√": " sqrt"}
    | dict(zip("{}[]", "()()", strict=True))
)
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻ˣ", "0123456789-x")
_GROUP = r"\{((?:[^{}]|\{[^{}]*+\})*+)\}"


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


class Formula:
    def __init__(self, text: str, letters: str = "x") -> None:
        self._letters = letters
        if len(text) > _MAX_CHARS:
            raise DrawingError(f"A formula may have at most {_MAX_CHARS:,} characters.")
        try:
            self._tree = ast.parse(_in_python(text, letters), mode="eval").body
            nodes = list(ast.walk(self._tree))
            if any(isinstance(node, _NOT_ARITHMETIC) for node in nodes):
                raise SyntaxError
            called = {node.func for node in nodes if isinstance(node, ast.Call)}
            if called != {n for n in nodes if isinstance(n, ast.Name) and n.id in FUNCTIONS}:
                raise SyntaxError
        except (SyntaxError, RecursionError, MemoryError, ValueError):
            raise DrawingError(f"Cannot read the formula {excerpt(text.strip())}.") from None

    def at(self, *values: float) -> tuple[float | None, list[Any]]:
        """The value, if it has one, and a mark that changes wherever the curve might break."""
        marks: list[Any] = []
        names = _CONSTANTS | dict(zip(self._letters, values, strict=True))

        def walk(node: Any) -> float:
            if isinstance(node, ast.Constant):
                return float(node.value)  # type: ignore[arg-type]
            if isinstance(node, ast.Name):
                return names[node.id]
            if isinstance(node, ast.UnaryOp):
                return _OPERATORS[type(node.op)](walk(node.operand))
            if isinstance(node, ast.BinOp):
                left, right = walk(node.left), walk(node.right)
                marks.append(
                    left // right if isinstance(node.op, ast.Mod) else (left > 0, right > 0)
                )
                return _OPERATORS[type(node.op)](left, right)
            value = float(FUNCTIONS[node.func.id](*map(walk, node.args)))
            marks.append(value if node.func.id in ("floor", "ceil", "sign") else value > 0)
            return value

        try:
            value = walk(self._tree)
        except (ArithmeticError, ValueError, TypeError):
            return None, []
        return (value, marks) if abs(value) < 1e300 else (None, [])


def letters_in(text: str) -> str:
    """The variables of a formula. A name that is not known is a `DrawingError`."""
    text = _on_a_keyboard(text)
    runs = re.findall("[a-zθ]+", re.sub(rf"(?<=\d)e[-+]?\d|{_NAMES}", " ", text))
    if unknown := [run for run in runs if len(run) > 2]:
        list(_tokens(text, "xy"))  # Its message names the word.
        raise DrawingError(f"Cannot read {excerpt(unknown[0])}.")
    return "".join(sorted(set("".join(runs))))


def _power(base: float, exponent: float) -> float:
    """A negative number has odd roots."""
    if base >= 0 or exponent % 1 == 0:
        return math.pow(base, exponent)
    ratio = Fraction(exponent).limit_denominator(_LARGEST_ROOT)
    if ratio.denominator % 2 == 0 or not math.isclose(ratio, exponent, rel_tol=1e-12):
        raise ValueError(exponent)
    return math.pow(-base, exponent) * (-1 if ratio.numerator % 2 else 1)


def _in_python(text: str, letters: str) -> str:
    """With the signs and brackets that people leave out, as in `2x` and `sin x`."""
    tokens: list[str] = []
    owes_a_bracket = False  # One was opened for a function that was written with none.
    for token in _tokens(_on_a_keyboard(text), letters):
        if owes_a_bracket and (token in ("+", "-", "*", "/", ")", ",") or token in FUNCTIONS):
            tokens.append(")")
            owes_a_bracket = False
        last = tokens[-1] if tokens else ""
        if last in FUNCTIONS and token != "(":
            tokens.append("(")
            owes_a_bracket = True
        elif re.fullmatch(r"[\d.].*|[a-zθ)]|pi|deg", last) and re.match(r"[a-zθ(]", token):
            tokens.append("*")
        tokens.append(token)
    if owes_a_bracket:
        tokens.append(")")
    return " ".join(tokens)


def _on_a_keyboard(text: str) -> str:
    """From what typesetting and LaTeX have, such as `x²`, `|x|` and `\\frac{1}{x}`."""
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻ˣ]+", lambda m: f"^({m[0].translate(_RAISED)})", plain(text)).lower()
    text = re.sub(r"\\?log_(?:\{(2|10)\}|(2))", r"log\1\2 ", text)
    if "\\log" in text:
        raise DrawingError("\\log may have the base e or 10. Write ln or log10.")
    text = re.sub(r"\^\{?\\circ\}?", "°", text).replace("\\theta", "θ").replace("theta", "θ")
    text = re.sub(r"\\(?:cdot|times)", "*", text)
    text = re.sub(r"\\(?:left|right|[,;! ])|\$|\b(?:np|math|numpy)\.", "", text)
    text = re.sub(r"(\\[dt]?frac) ?(\d) ?(\d)", r"\1{\2}{\3}", text)
    text = re.sub(rf"\\sqrt\[(\d+)\]{_GROUP}", r"((\2)^(1/\1))", text)
    for _ in range(_NESTED_FRACTIONS):
        text = re.sub(rf"\\[dt]?frac\s*{_GROUP}\s*{_GROUP}", r"((\1)/(\2))", text)
    return re.sub(r"\|([^|]+)\|", r" abs(\1)", text.replace("\\", " ")).translate(_SIGNS).strip()


def _tokens(text: str, letters: str) -> Iterator[str]:
    pattern = re.compile(_TOKEN.replace("LETTERS", letters), re.ASCII)
    position = 0
    while match := pattern.match(text, position):
        yield match[0].strip()
        position = match.end()
    if position < len(text):
        words = re.findall(r"[^\W\d]+", text[: position + 40])
        unknown = (word for word in words if not re.fullmatch(f"(?:{_NAMES}|[{letters}e])+", word))
        raise DrawingError(
            f"The formula has {excerpt(next(unknown, text[position:]).strip(), 20)}, which is "
            f"unknown. It may use {', '.join(letters)}, pi, e, + - * / ^ and "
            f"{', '.join(FUNCTIONS)}."
        )
