"""Questions with known answers, and how an answer is scored. Several candidates score nothing."""

import math
import random
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from fractions import Fraction
from string import ascii_uppercase
from typing import Any

from chainofimages import Chain, ChainOfImagesError, DrawingError, ImageLike, SymbolicDrawer
from chainofimages._core.replies.answers import RETRACTION, first_sentence
from chainofimages._core.text import sentences_in
from chainofimages._tables.columns import read_dates
from chainofimages._tables.numbers import FUNCTIONS, IN_WORDS, Formula, plain, read_number

_MARKUP = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\d)(?:\{,\}|,?\\[,;! ]|[\u2009\u202f])(?=\d{3}(?!\d))", ""),  # thousands
        (r"(?<=\d)\{,\}", "."),
        (r"\^\s*+\{?\s*+\\circ\s*+\}?|°|\\degree", ""),
        (
            r"(?<=[\d}])[\s~]*+(?:\\[,; ])?\\(?:text|mathrm|mbox)\{([^{}]*+)\}(?:\^\{?[23]\}?)?",
            r" \1",
        ),
        (r"(?<=[\d ])([cmkd]?m|in|ft|units?)(?:\^\{?[23]\}?|[²³])", r"\1"),  # areas and volumes
        (
            r"(?<![\w.^{])(\d++)\s*+\\[dt]?frac ?(?:\{(\d++)\}|(\d))(?:\{(\d++)\}|(\d))",
            r"\1 \2\3/\4\5",
        ),
        (r"\\([%$])", r"\1"),
    )
]
_MIXED = re.compile(r"(?<![\w.^/])(\d++) (\d++/\d++)")
_CODE = re.compile(r"\d++(?:-\d++)++|\d++/\d++/\d++|[\w ]*[A-Za-z][\w ]*")  # dates, and names
_PLAIN = re.compile(r"-?[\d.,]++")
_TRIES = (0.731, 1.618, 2.377)
_NUMBER = re.compile(
    r"(?<![\w.])-?(?:(?:\d{1,9} )?\d{1,30}/[1-9]\d{0,9}"
    r"|(?:[1-9]\d{0,2}(?:,\d{3}){1,9}(?!\d)|\d{1,30}+|(?=\.\d))(?:\.\d{1,30}+)?(?:e[-+]?\d\d?)?(?:/[1-9]\d{0,9})?"
    rf"|{IN_WORDS})"
)
_LETTER = re.compile(
    r"[(\[]([A-Z])[)\]]|\b(?i:option|choice) ([A-Z])\b"
    r"|^([A-Z])(?=[.):,/]| *+$| (?:-|or|and|is|because|since) )"
    r"|(?:\b(?:or|and|is)|[,/]) ?([A-Z])(?=[.),/]| *+$| or | and )",
    re.MULTILINE,
)
_VERDICTS = ({"yes", "true"}, {"no", "false"})
_HEDGE = re.compile(r"\b(?:or|not|neither|cannot)\b|n't\b")
_QUOTED = re.compile(r'"([^"\n]++)"|(?<!\w)[\'‘]([^\'\n]++)\'(?!\w)')
_CLAUSE_END = re.compile(r"[.,;:!?]| but | rather(?! than)")
_DENIAL = re.compile(r"\b(?:not|no|never|nor|neither|than|instead of|unlike)\b|n't\b")
_ECHO_WORDS = 6  # so many of the question's words in a row are no answer of the model's own
# Words and signs that make a number stand for another.
_MODIFIER = re.compile(
    r"\b(?:not|than|least|most|under|over|below|above|up to|or more|or less|or fewer"
    r"|[mb]illion|thousand|hundred|dozen|squared"
    r"|half|halves|thirds?|quarters?|fourths?|fifths?|sqrt|pi)\b|[√π^<>≤≥]"
)
FORMAT = 'End your reply with "Answer: ...".'


def without_markup(text: str) -> str:
    """Without what LaTeX and typesetting put round a number."""
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return text


def same_value(answer: str, expected: str) -> bool | None:
    """`None` unless both are formulas, or lists of them, and one is more than a plain number."""
    if len(answer) + len(expected) > 1000:
        return None
    answer, expected = (without_markup(plain(text)).strip("$ .\n") for text in (answer, expected))
    answer = answer if "=" in expected else re.sub(r"^[A-Za-z]\s*=\s*", "", answer)
    if _CODE.fullmatch(expected) or (_PLAIN.fullmatch(answer) and _PLAIN.fullmatch(expected)):
        return None
    names = "|".join(
        sorted([*FUNCTIONS, "pi", "[dt]?frac", "left", "right", "cdot", "times"], key=len)[::-1]
    )
    rest = re.sub(names, " ", expected.lower())
    if re.search("[a-z]{3}", rest):
        return None
    letters = "".join(sorted(set(re.findall("[a-df-z]", rest))))
    try:
        (shape, ours), (wanted, theirs) = (_values(text, letters) for text in (answer, expected))
    except DrawingError:
        return None
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=False) if (a, b) != (None, None)]
    close = (
        a is not None and b is not None and math.isclose(a, b, rel_tol=1e-12, abs_tol=1e-15)
        for a, b in pairs
    )
    return shape == wanted and all(close) if pairs else None


def _values(text: str, letters: str) -> tuple[str, list[float | None]]:
    """A point's or an interval's brackets and commas, and each part's value at a few places."""
    text = _MIXED.sub(r"(\1+\2)", re.sub(r"\\left|\\right", "", text))
    listed = re.fullmatch(r"([(\[])(.+,.+)([)\]])", text)
    parts = listed[2].split(",") if listed else [re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)]
    formulas = [Formula(part, letters) for part in parts]
    places = [[start**n + n / 7 for n in range(1, len(letters) + 1)] for start in _TRIES]
    shape = f"{listed[1]}{len(parts)}{listed[3]}" if listed else ""
    return shape, [formula.at(*place)[0] for formula in formulas for place in places]


def normal(text: str) -> str:
    text = re.sub(r"(?i)\b(?:negative|minus) ", "-", text)
    text = re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", without_markup(plain(text)))
    text = re.sub(r"(?<=[\d)])\*\*(?=[\d(])", "^", text)  # a power, and not Markdown's bold
    text = re.sub(r"[*_`$\"“”]", "", text)
    return " ".join(text.casefold().split()).removesuffix(".")


def numbers_in(text: str) -> list[Fraction]:
    return [read_number(number, ".") for number in _NUMBER.findall(normal(text))]


def is_right(answer: str, answers: Sequence[str], choices: Sequence[str] = ()) -> bool:
    if choices:
        return chosen(answer, choices) in answers
    return any(_same(answer, expected) for expected in answers)


def _same(answer: str, expected: str) -> bool:
    if _bare(answer) == _bare(expected):
        return True
    if (moment := _moment(expected)) and moment == _moment(answer):
        return True
    if (equal := same_value(answer, expected)) is not None:
        return equal
    number = re.sub(r"^(-?\d+),(\d\d?)$", r"\1.\2", normal(expected).removesuffix("%"))
    if _NUMBER.fullmatch(number):
        has_only_that = set(numbers_in(answer)) == set(numbers_in(number))
        return has_only_that and not _MODIFIER.search(normal(answer))
    if any({_yes_or_no(answer), _bare(expected)} <= words for words in _VERDICTS):
        return True
    return _singled_out(answer) == _bare(expected)


def _moment(text: str) -> str | None:
    """A date or a time of day in one spelling, where it has only one reading."""
    if re.fullmatch(r"\d\d?:\d\d(?::\d\d)?", text := text.strip()):
        return text.removeprefix("0") if text[2] == ":" else text
    with suppress(ChainOfImagesError):
        if len(re.findall(r"\w+", text)) > 2:
            return next(iter(read_dates([plain(text)])), None)
    return None


def _singled_out(answer: str) -> str | None:
    """What one sentence puts forward: the one thing that it quotes, or what follows its "is"."""
    quoted = {_bare(a or b) for a, b in _QUOTED.findall(plain(answer))}
    rest = normal(_QUOTED.sub("", plain(answer)))
    if _HEDGE.search(rest) or first_sentence(answer) != answer.strip():
        return None
    if quoted:
        return quoted.pop() if len(quoted) == 1 else None
    stated = re.fullmatch(r".*\b(?:is|says|reads|spells|shows):? (.+)", rest)
    return _bare(stated[1]) if stated else None


def without_explanation(answer: str) -> str:
    """The first sentence of a marked answer, if the rest is prose that offers no other."""
    first = first_sentence(answer)
    rest = answer.strip().removeprefix(first).lstrip(".!*\n ")
    explains = re.match(r"\(?[A-Za-z][a-z']*+,?(?: \S++){2}", rest) and not RETRACTION.search(rest)
    return first if explains else answer


def _yes_or_no(answer: str) -> str:
    """Such a word answers only where it opens the reply: "no picture" does not say no."""
    match = re.match(r"(yes|no|true|false)(?:[,.!;:]| -|$)", normal(answer))
    return match[1] if match else ""


def _bare(text: str) -> str:
    return re.sub(r"^(?:an?|the) ", "", normal(text).strip("'!"))


def chosen(answer: str, choices: Sequence[str]) -> str | None:
    """The one choice that the answer names, by its letter or its text."""
    bare = re.sub(r"[*_`$]", "", plain(answer)).strip()
    bare = bare.upper() if re.fullmatch(r"\(?[a-z][.)]?", bare) else bare
    places = {ord("".join(groups)) - ord("A") for groups in _LETTER.findall(bare)}
    named = {choices[place] for place in places if place < len(choices)}
    exact = {choice for choice in choices if _bare(choice) in (_bare(answer), _yes_or_no(answer))}
    if named and len(bare) <= 3:  # The prompt asks for a letter, even where choices are letters.
        return named.pop() if len(named) == 1 else None
    if len(exact) == 1:
        return exact.pop()
    if re.search(r"\bnot \(?[A-Z]\b", bare):
        return None
    lettered = bool(named)
    rest = re.split(r"\b(?:because|since)\b", normal(answer))[0]
    # Longer choices are taken out first, so that "dark red" does not also name "red".
    for choice in sorted(choices, key=len, reverse=True):
        rest, hits = re.subn(rf"(?<![\w.-]){re.escape(normal(choice))}(?!\w|\.\d)", " ", rest)
        same = _NUMBER.fullmatch(normal(choice)) and numbers_in(rest) == numbers_in(choice)
        if (hits or same) and not _yes_or_no(choice):
            named.add(choice)
    return named.pop() if len(named) == 1 and (lettered or not _HEDGE.search(rest)) else None


def names_place(answer: str, reference: str, question: str) -> bool:
    """Whether the answer puts the reference forward, in words of its own, and offers no other."""
    text = _without_echo(normal(answer), normal(question))
    pattern = rf"(?<!\w){re.escape(_bare(reference))}(?!\w)"
    clauses = [clause for clause in _CLAUSE_END.split(text) if re.search(pattern, clause)]
    if not any(not _DENIAL.search(re.split(pattern, clause)[0]) for clause in clauses):
        return False
    rest = re.sub(pattern, "", text)
    parts = re.split(r"[,/;]", rest)
    is_a_list = len(parts) > 2 and all(len(part.split()) <= 3 for part in parts)
    return not is_a_list and not re.search(r"\bor\b", rest)


def _without_echo(answer: str, question: str) -> str:
    """Less the sentences that only repeat the question, where the scene may name its place."""
    asked = " ".join(re.findall(r"\w+", question))
    its_sentences = sentences_in(question)
    kept = []
    for sentence in sentences_in(answer):
        words = re.findall(r"\w+", sentence)
        is_whole_sentence = f"{sentence.rstrip('.')}." in its_sentences
        if not (is_whole_sentence or (len(words) >= _ECHO_WORDS and " ".join(words) in asked)):
            kept.append(sentence)
    return " ".join(kept)


def contains(answer: str, reference: str) -> bool:
    """The paper's rule for Location: the reference stands somewhere in the answer."""
    return _bare(reference) in normal(answer)


def same_shape(answer: str, expected: str) -> bool:
    """Compare the shapes of matrices, written `(2,3)`, `[2, 3]` or `2 × 3`."""
    listed = re.findall(r"\d++(?:\s*+(?:[,x×]|\\times)\s*+\d++)*+", answer)
    shapes = {tuple(re.findall(r"\d+", shape)) for shape in listed}
    return shapes == {tuple(re.findall(r"\d+", expected))}


@dataclass(frozen=True, slots=True)
class Question:
    """One question. Any of `answers` is right; with `choices`, each is a choice's text."""

    text: str
    answers: Sequence[str]
    _: KW_ONLY
    choices: Sequence[str] = ()
    group: str = ""
    """The level that results are broken down by."""
    images: Sequence[ImageLike] = ()
    """As for `run`. Paths are opened only when the question's turn comes."""
    data: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Its tables, as for `run`."""
    id: str = ""
    """Its name in your own set, which the results repeat."""
    transcript: str = field(default="", repr=False)
    """What a drawer should write for it, as in training. Its pictures are the gold ones."""

    def __post_init__(self) -> None:
        for name, given in (("answers", self.answers), ("choices", self.choices)):
            if not isinstance(given, list | tuple) or not all(isinstance(x, str) for x in given):
                raise TypeError(f'{name} must be a list of strings, such as ["4"], not {given!r}.')
            object.__setattr__(self, name, tuple(given))
        if not isinstance(self.images, list | tuple):
            raise TypeError("images must be a list, even of one image.")
        object.__setattr__(self, "images", tuple(self.images))
        if not self.answers:
            raise TypeError("A question needs at least one right answer.")
        if len(self.choices) > len(ascii_uppercase):
            raise ValueError("A question may have at most 26 choices.")

    @property
    def prompt(self) -> str:
        """What the system is asked."""
        if not self.choices:
            return self.text
        listed = "\n".join(
            f"({a}) {text}" for a, text in zip(ascii_uppercase, self.choices, strict=False)
        )
        return f'{self.text}\n{listed}\nChoose one, and end your reply with "Answer: <letter>".'


def stated(chain: Chain) -> str:
    """The answer to score. A model may explain a marked answer straight after giving it."""
    answer = chain.answer or ""
    return answer if answer == (chain.reply or "").strip() else without_explanation(answer)


def score_answer(question: Question, chain: Chain) -> bool:
    return is_right(stated(chain), question.answers, question.choices)


@dataclass(frozen=True)
class Task:
    """A named set of questions."""

    name: str
    questions: Sequence[Question] = field(repr=False)
    _: KW_ONLY
    scorer: Callable[[Question, Chain], bool] = score_answer
    """By default: the right choice, the same value, or the same text."""
    measure: Callable[[Question, Chain], Mapping[str, float]] | None = None
    """More figures for each chain of images, which the report averages."""
    drawer: SymbolicDrawer | None = None
    """An exact drawer, where the questions state their picture."""


def sampled(task: Task, per_group: int | None, seed: int) -> list[Question]:
    """The questions group by group, each shuffled. A larger sample extends a smaller one."""
    if not isinstance(task, Task):
        raise TypeError(
            f"task must be a Task, not {type(task).__name__}: use load_questions(path), or "
            "Task(name, questions)."
        )
    if per_group is not None and per_group < 1:
        raise ValueError(f"sample must be at least 1, not {per_group}.")
    groups: dict[str, list[Question]] = defaultdict(list)
    for question in task.questions:
        groups[question.group].append(question)
    for name, questions in groups.items():
        random.Random(f"{seed} {name}").shuffle(questions)
    return [question for questions in groups.values() for question in questions[:per_group]]
