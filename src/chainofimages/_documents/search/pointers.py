"""What a question points at by its number or its title: a page, a figure, a table or a section."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chainofimages._core.documents import Document
from chainofimages._documents.search.ranking import query_terms, stems_of, stop_words

_ROMAN = r"(?=[ivxl])(?:xl|l?x{0,3})(?:ix|iv|v?i{0,3})"
_UP_TO = r" ?(?:[-–—]|to|through) ?(?:page |slide )?"
_JOINED = r"(?:, ?|,? (?:and|or|&) )"
# An "i" that a word follows is the pronoun, unless a list or a range goes on.
_PRONOUN = rf"i(?!(?:{_JOINED}|{_UP_TO})(?:\d|{_ROMAN}\b))[ '’][a-z]"
_PAGE_NUMBER = rf"(?!{_PRONOUN})(?:\d{{1,5}}|{_ROMAN})\b"
_RANGE = re.compile(rf"(?P<first>{_PAGE_NUMBER})(?:{_UP_TO}(?P<last>{_PAGE_NUMBER}))?")
_PAGES = re.compile(
    rf"\b(?:pages?|slides?|pp?\.) ?#?((?:{_PAGE_NUMBER}(?:{_UP_TO}{_PAGE_NUMBER})?{_JOINED}?)+)"
)
_LONGEST_RANGE = 50
_MARGIN_LINES, _LONGEST_MARGIN_LINE = 2, 100  # at a page's top and bottom, where its number is
_FOLIO_WORDS = 5  # A longer line than "Page 3 of 12" has the number at one end.

# A label's number: 3, 2.1, 4-2, A.1, S2, B or IV.
_NUMBER = r"(?:[A-Z]\.?)?\d{1,3}(?:[.\-–]\d{1,3})*+(?![\d,]?\d)|(?:[IVX]{1,5}|[A-Z])\b"
_LABELLED = re.compile(
    rf"(?P<label>[^\W\d_]{{1,30}}?)\.? ?(?<![A-Za-z](?=[A-Z]))"
    rf"(?P<numbers>(?:{_NUMBER})(?:{_JOINED}(?:{_NUMBER}))*)"
)
_SHORTEST_ABBREVIATION = 3
_MOST_WITH_A_CAPTION = 3  # A line that starts so on more pages is a running head, or a date.
_LISTED = re.compile(r"(?:\. ?){4}|\s\d{1,4}\s*$")  # as an entry of a list of figures ends


class Caption(NamedTuple):
    page: int
    start: str  # such as "Fig. 3"


def mention_of(name: str) -> re.Pattern[str]:
    """A file's whole name. "july.pdf" is not in "old-july.pdf"."""
    return re.compile(rf"(?i)(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)")


def named_pages(question: str) -> list[str]:
    """The page numbers in a question, as it writes them."""
    names: list[str] = []
    for listed in _PAGES.findall(question.casefold()):
        for first, last in _RANGE.findall(listed):
            if first.isdigit() and last.isdigit():
                stop = min(int(last), int(first) + _LONGEST_RANGE)
                names += map(str, range(int(first), max(stop, int(first)) + 1))
            else:
                names += filter(None, (first, last))
    return list(dict.fromkeys(names))


def without_page_numbers(question: str) -> str:
    return re.sub(_PAGES.pattern, " ", question, flags=re.IGNORECASE)


def pages_called(name: str, document: Document) -> list[int]:
    """The page that bears this number, and then the one that has this place in the file."""
    facts = document.facts()
    pages = [page for page, own in enumerate(facts, 1) if own.label.casefold() == name][:1]
    pages = pages or _with_printed_number(name, [own.text or "" for own in facts])
    if name.isdigit() and 1 <= int(name) <= document.page_count:
        pages.append(int(name))
    return list(dict.fromkeys(pages))


def _with_printed_number(name: str, texts: Sequence[str]) -> list[int]:
    """A number in a page's margin is its own if the pages near it go on from that."""
    numbers = [_margin_numbers(text) for text in texts]
    pages = [page for page, own in enumerate(numbers, 1) if name in own]
    if not name.isdigit():
        return pages[:1]
    offsets = Counter(
        int(number) - page
        for page, own in enumerate(numbers, 1)
        for number in own
        if number.isdigit()
    )
    pages = [page for page in pages if offsets[int(name) - page] > min(len(texts) // 4, 2)]
    return sorted(pages, key=lambda page: -offsets[int(name) - page])[:1]


def _margin_numbers(text: str) -> set[str]:
    lines = text.strip().casefold().splitlines()
    found = set()
    for line in (*lines[:_MARGIN_LINES], *lines[-_MARGIN_LINES:]):
        words = re.findall(r"\w+", line) if len(line) < _LONGEST_MARGIN_LINE else []
        ends = words if len(words) <= _FOLIO_WORDS and ":" not in line else words[:1] + words[-1:]
        found |= {word for word in ends if word.isdecimal() and len(word) < 5}
        found |= {word for word in words if len(words) == 1 and re.fullmatch(_ROMAN, word)}
    return found


def captions(question: str, document: Document) -> Iterator[Caption]:
    """Each line that starts with a label and a number of the question's, such as "Figure 3"."""
    for match in _LABELLED.finditer(question):
        if match["label"].casefold() not in stop_words():
            for number in re.findall(_NUMBER, match["numbers"]):
                yield from _captions_of(match["label"].casefold(), number, document)


def _captions_of(label: str, number: str, document: Document) -> list[Caption]:
    start = re.compile(
        rf"^\W{{0,3}}(?P<start>(?P<label>[^\W\d_]{{1,30}})\.?\s?{re.escape(number)})"
        r"(?![.\-–]?\d|[^\W\d_](?<=[a-z]))(?P<rest>[^\r\n]*)",
        re.MULTILINE,
    )
    found: dict[int, tuple[int, str]] = {}
    for page, text in enumerate(_texts_of(document), 1):
        for line in start.finditer(text) if number in text else ():
            if _is_the_same_label(label, line["label"].casefold()) and (
                score := _caption_score(line)
            ):
                found[page] = max(found.get(page, (0, "")), (score, line["start"]))
    best = max((score for score, _ in found.values()), default=0)
    chosen = [Caption(page, own) for page, (score, own) in found.items() if score == best]
    return chosen if len(chosen) <= _MOST_WITH_A_CAPTION else []


def _texts_of(document: Document) -> Iterator[str]:
    for page, text in enumerate(document.texts(), 1):
        read = document.recognised.get(page)
        yield "\n".join(line.text for line in read.lines) if read else text or ""


def _is_the_same_label(asked: str, printed: str) -> bool:
    """One may be short for the other. In a script without spaces, other words come before it."""
    shorter, longer = sorted((asked, printed), key=len)
    if len(shorter) >= _SHORTEST_ABBREVIATION and longer.startswith(shorter):
        return True
    return asked.endswith(printed) and (asked == printed or not printed.isascii())


def _caption_score(line: re.Match[str]) -> int:
    """How much a line looks like a caption, and not like prose that cites one. 0 is not at all."""
    rest = line["rest"].strip()
    if rest[:1].islower() or rest[:1] in tuple(",;)"):
        return 0
    before = line.string[: line.start()].rstrip()[-200:].rpartition("\n")[2]
    goes_on_from_before = len(before) > 30 and (before[-1].islower() or before[-1] in "(,")
    if _LISTED.search(rest) and _LISTED.search(before):
        return 1
    if rest[:1] in tuple(":：|–—-"):
        return 4
    return 2 if goes_on_from_before else 3


def sections(question: str, document: Document) -> dict[int, float]:
    """The pages whose title in the outline is all in the question, and how telling each is."""
    asked = set(stems_of(query_terms(question)))
    found: dict[int, float] = {}
    for title, page, _ in document.outline:
        stems = stems_of(query_terms(title))
        words = {stem for stem in stems if not stem[0].isdigit()}
        is_numbered = bool(stems) and "." in stems[0] and stems[0] in asked
        if page and (is_numbered or (words and words <= asked)):
            found[page] = max(found.get(page, 0), 1 if is_numbered else len(words) / len(asked))
    return found
