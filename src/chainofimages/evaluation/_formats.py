"""From a file's rows to questions."""

import ast
import math
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple

from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._core.stored import StrPath
from chainofimages._util.numbers import NUMBER_WORDS
from chainofimages.evaluation._records import ANSWER, QUESTION, Record, records
from chainofimages.evaluation._scorers import normal
from chainofimages.evaluation._task import Question, Task

_CHOICES = ("choices", "options", "multiplechoicetargets")
_GROUP = ("group", "level", "category")
_CHOICE_COLUMN = re.compile(
    r"(?:choice|option|answer|op)?(\d\d?)|(?:choice|option|answer|op)([a-r])"
)


class _Row(NamedTuple):
    place: str
    text: str
    answers: tuple[str, ...]
    choices: dict[str, str]  # under the names that the file's columns or positions give them
    group: str


def load_questions(path: StrPath) -> Task:
    """Read your own questions from CSV, JSON Lines or BIG-bench JSON, checking every row."""
    return Task(Path(path).stem, to_questions(records(Path(path)), path))


def to_questions(found: Iterable[Record], path: StrPath, *, choices: bool = True) -> list[Question]:
    rows = [_row(place, record, choices) for place, record in found]
    if not rows:
        raise ChainOfImagesError(f"{path} has no questions.")
    chosen = iter(_resolve([row for row in rows if row.choices]))
    return [
        Question(
            row.text,
            next(chosen) if row.choices else row.answers,
            choices=tuple(row.choices.values()),
            group=row.group,
        )
        for row in rows
    ]


def _first(record: dict[str, Any], names: Sequence[str]) -> Any:
    return next((record[name] for name in names if record.get(name) not in (None, "", [])), None)


def _text(value: object, place: str, what: str) -> str:
    number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    if not number and not (isinstance(value, str) and value.strip()):
        problem = "is missing" if value in (None, "") else "must be text or a number"
        raise ChainOfImagesError(f"{place}: the {what} {problem}.")
    return str(value).strip()


def _row(place: str, record: dict[str, Any], with_choices: bool) -> _Row:
    answers, listed = _first(record, ANSWER), _first(record, _CHOICES)
    if isinstance(scores := record.get("targetscores"), dict) and scores:
        # BIG-bench lists some numbers twice, as "2" and as "two".
        scores = {
            k: v
            for k, v in scores.items()
            if k not in NUMBER_WORDS or str(NUMBER_WORDS[k]) not in scores
        }
        answers, listed = (
            [text for text, score in scores.items() if score == 1] or None,
            list(scores),
        )
    if _first(record, ("image", "images", "imagepath", "imageurl")):
        raise ChainOfImagesError(f"{place}: evaluation does not take questions that have images.")
    if isinstance(answers, str) and answers.startswith(('["', "['")):  # but [2, 3] is one answer
        answers = _listed(answers) or answers
    given = [record.get(name) for name in ("taskprefix", "instruction", "context", "passage")]
    parts = [_text(part, place, "passage") for part in given if part]
    text = "\n".join([*parts, _text(_first(record, QUESTION), place, "question")])
    answers = [
        _text(a, place, "answer") for a in (answers if isinstance(answers, list) else [answers])
    ]
    group = _first(record, _GROUP)
    group = "" if group is None else _text(group, place, "group")
    return _Row(
        place, text, tuple(answers), _choices(place, record, listed) if with_choices else {}, group
    )


def _listed(cell: object) -> Any:
    """A list or dictionary inside a cell, as JSON or pandas writes it."""
    try:
        return ast.literal_eval(cell) if isinstance(cell, str) and cell[:1] in "[{" else None
    except (ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
        return None


def _choices(place: str, record: dict[str, Any], listed: Any) -> dict[str, str]:
    if listed is None:
        named = {m[1] or m[2]: v for k, v in record.items() if (m := _CHOICE_COLUMN.fullmatch(k))}
        if not named and {"a", "b"} <= record.keys():
            named = {key: value for key, value in record.items() if len(key) == 1 and key.isalpha()}
        order = sorted(named, key=lambda name: (len(name), name))
        found = {
            name: _text(named[name], place, "choice")
            for name in order
            if named[name] not in (None, "")
        }
    else:
        if isinstance(listed, str):
            listed = _listed(listed) if listed[0] in "[{" else re.split(r"[|\n]", listed)
        if isinstance(listed, dict) and all(len(str(label)) == 1 for label in listed):
            listed = [listed[label] for label in sorted(listed, key=str)]
        if not isinstance(listed, list) or len(listed) < 2:
            raise ChainOfImagesError(f'{place}: write the choices as a|b|c or ["a", "b", "c"].')
        texts = [_text(choice, place, "choice") for choice in listed]
        # AGIEval, and many people, put each choice's letter in front of it.
        bare = [
            re.sub(rf"^\(?{a}[).:]\s*", "", t) for a, t in zip(ascii_uppercase, texts, strict=False)
        ]
        lettered = len(bare) == len(texts) and all(
            b and b != t for b, t in zip(bare, texts, strict=True)
        )
        found = {f"#{index}": text for index, text in enumerate(bare if lettered else texts)}
    if len(found) > len(ascii_uppercase):
        raise ChainOfImagesError(f"{place}: a question may have at most 26 choices.")
    return found


def _by_text(row: _Row, answer: str) -> str | None:
    same = [text for text in row.choices.values() if normal(text) == normal(answer)]
    return answer if answer in same else next(iter(same), None)


def _by_label(row: _Row, answer: str) -> str | None:
    """A choice's letter, or the number in its column's name."""
    label = re.sub(r"^(\(?[a-z][).:]) .*", r"\1", answer.lower()).removesuffix(".0").strip("().:")
    if "a" in row.choices or "b" in row.choices:
        return row.choices.get(label)
    letters = dict(zip(ascii_lowercase, row.choices.values(), strict=False))
    return row.choices.get(label) or letters.get(label)


def _resolve(rows: list[_Row]) -> list[tuple[str, ...]]:
    """Each row's right choices. A file names them all by text or all by label."""

    def read(way: Callable[[_Row, str], str | None]) -> list[tuple[str, ...]]:
        return [tuple(way(row, answer) or "" for answer in row.answers) for row in rows]

    texts, labels = read(_by_text), read(_by_label)
    whole = [reading for reading in (texts, labels) if all(map(all, reading))]
    if len(whole) == 1:
        return whole[0]
    for row, text, label in zip(rows, texts, labels, strict=True):
        answer = excerpt(", ".join(row.answers))
        if not all(text) and not all(label):
            raise ChainOfImagesError(
                f"{row.place}: the answer {answer} is no choice's text or letter."
            )
        if all(text) and all(label) and text != label:
            raise ChainOfImagesError(
                f"{row.place}: the answer {answer} is one choice's text and another's label. "
                "Give answers as letters, or as text that is no label."
            )
    return [text if all(text) else label for text, label in zip(texts, labels, strict=True)]
