"""Compare an answer, as models give them, with the right one. Several candidates score nothing."""

import re
from collections.abc import Sequence
from fractions import Fraction

from chainofimages._numbers import NUMBER_WORDS, plain

_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
_VALUES = NUMBER_WORDS | {word: 10 * tens for tens, word in enumerate(_TENS, 2)}
_NUMBER = re.compile(
    r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3}){1,9}(?!\d)|\d{1,30}+|(?=\.\d))"
    r"(?:\.\d{1,30}+)?(?:e[-+]?\d\d?)?(?:/[1-9]\d{0,9})?"
    rf"|\b(?:({'|'.join(_TENS)})[- ](?=(?:{'|'.join(list(NUMBER_WORDS)[1:10])})\b))?"
    rf"({'|'.join(_VALUES)})\b"
)
_LETTER = re.compile(
    r"\(([A-Z])\)|\b(?i:option|choice) ([A-Z])\b|^([A-Z])(?=[.):]|\s*$|\s*[,/]| or | and | is )"
    r"|(?:\b(?:or|and|is)|[,/]) ?([A-Z])(?=[.),/]|\s*$| or | and )",
    re.MULTILINE,
)
_HEDGE = re.compile(r"\b(?:or|not|neither|isn't)\b")


def normal(text: str) -> str:
    text = re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", plain(text))
    return " ".join(re.sub(r"[*_`$\"“”]", "", text).casefold().split()).removesuffix(".")


def numbers_in(text: str) -> list[Fraction]:
    found = []
    for match in _NUMBER.finditer(normal(text)):
        if match[2]:
            found.append(Fraction(_VALUES.get(match[1], 0) + _VALUES[match[2]]))
        elif match[0].strip("-"):
            top, _, bottom = match[0].replace(",", "").partition("/")
            found.append(Fraction(top) / int(bottom or 1))
    return found


def is_right(answer: str, answers: Sequence[str], choices: Sequence[str] = ()) -> bool:
    if choices:
        return _chosen(answer, choices) in answers
    return any(_same(answer, expected) for expected in answers)


def _same(answer: str, expected: str) -> bool:
    if _NUMBER.fullmatch(normal(expected)):
        hedged = re.search(r"\bnot\b|\bor (more|less|fewer)\b", normal(answer))
        return set(numbers_in(answer)) == set(numbers_in(expected)) and not hedged
    return _without_article(answer) == _without_article(expected)


def _without_article(text: str) -> str:
    return re.sub(r"^(?:an?|the) ", "", normal(text))


def _chosen(answer: str, choices: Sequence[str]) -> str | None:
    exact = {choice for choice in choices if _without_article(choice) == _without_article(answer)}
    if len(exact) == 1:
        return exact.pop()
    bare = re.sub(r"[*_`$]", "", answer).strip()
    bare = bare.upper() if re.fullmatch(r"\(?[a-z][.)]?", bare) else bare
    places = {ord("".join(groups)) - ord("A") for groups in _LETTER.findall(bare)}
    named = {choices[place] for place in places if place < len(choices)}
    if re.search(r"\bnot \(?[A-Z]\b", bare):
        return None
    # Longer choices are taken out first, so that "dark red" does not also name "red".
    rest = normal(answer)
    for choice in sorted(choices, key=len, reverse=True):
        rest, hits = re.subn(rf"(?<![\w.-]){re.escape(normal(choice))}(?!\w|\.\d)", " ", rest)
        same = _NUMBER.fullmatch(normal(choice)) and numbers_in(rest) == numbers_in(choice)
        if hits or same:
            named.add(choice)
    return named.pop() if len(named) == 1 and not _HEDGE.search(rest) else None


def contains(answer: str, reference: str) -> bool:
    """Whether the answer has the reference's words, its article aside, and offers no other."""
    rest, hits = re.subn(
        rf"(?<!\w){re.escape(_without_article(reference))}(?!\w)", "", normal(answer)
    )
    return hits > 0 and not re.search(r"\bor\b", rest)


def same_shape(answer: str, expected: str) -> bool:
    """Compare the shapes of matrices, written `(2,3)`, `[2, 3]` or `2 × 3`."""
    listed = re.findall(r"\d++(?:\s*+(?:[,x×]|\\times)\s*+\d++)*+", answer)
    return {tuple(re.findall(r"\d+", shape)) for shape in listed} == {
        tuple(re.findall(r"\d+", expected))
    }
