"""A row's choices, and which of them its answer names."""

import ast
import json
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple

from chainofimages import ChainOfImagesError
from chainofimages._core.errors import excerpt
from chainofimages._tables.columns import SPREADSHEET_ERRORS
from chainofimages.evaluation._scoring import normal

_CHOICE_COLUMN = re.compile(r"(?:choice|option)(?:(\d\d?)|([a-r]))")


class Choices(NamedTuple):
    place: str
    named: dict[str, str]  # under the names that the file's columns or positions give them
    answers: Sequence[str]
    way: str  # the role of the column that the answers came from


def text_in(value: object, place: str, what: str) -> str:
    """A cell as text. The first of several lines keeps its indentation, which ASCII art needs."""
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, str) and value.strip() in SPREADSHEET_ERRORS:
        raise ChainOfImagesError(f"{place}: the {what} is a spreadsheet's error, {value.strip()}.")
    number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    if not number and not (isinstance(value, str) and value.strip()):
        problem = "is missing" if value in (None, "") else "must be text or a number"
        raise ChainOfImagesError(f"{place}: the {what} {problem}.")
    text = re.sub(r"\A\s*\n", "", str(value).replace("\r\n", "\n")).rstrip()
    return text if "\n" in text else text.strip()


def listed_in(cell: object) -> Any:
    """A list or dictionary inside a cell, as JSON or pandas writes it."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
                return read(cell)
    return None


def choices_of(place: str, record: dict[str, Any], listed: Any) -> dict[str, str]:
    if listed in ("[]", "{}"):  # an open question among others
        return {}
    found = _in_columns(place, record) if listed is None else _in_one_cell(place, listed)
    if len(found) > len(ascii_uppercase):
        raise ChainOfImagesError(f"{place}: a question may have at most 26 choices.")
    return found


def _in_columns(place: str, record: dict[str, Any]) -> dict[str, str]:
    named = {m[1] or m[2]: v for k, v in record.items() if (m := _CHOICE_COLUMN.fullmatch(k))}
    if not named and {"a", "b"} <= record.keys():
        named = {key: value for key, value in record.items() if len(key) == 1 and key.isalpha()}
    order = sorted(named, key=lambda name: (len(name), name))
    given = [name for name in order if named[name] not in (None, "")]
    return {name: text_in(named[name], place, "choice") for name in given}


def _in_one_cell(place: str, listed: Any) -> dict[str, str]:
    if isinstance(listed, str):
        listed = listed_in(listed) if listed[0] in "[{" else re.split(r"[|\n]", listed)
    if isinstance(listed, dict) and isinstance(listed.get("text"), list):  # as ARC has them
        listed = listed["text"]
    if isinstance(listed, dict) and all(len(str(label)) == 1 for label in listed):
        listed = [listed[label] for label in sorted(listed, key=str)]
    if not isinstance(listed, list) or len(listed) < 2:
        raise ChainOfImagesError(f'{place}: write the choices as a|b|c or ["a", "b", "c"].')
    texts = _without_letters([text_in(choice, place, "choice") for choice in listed])
    return {f"#{index}": text for index, text in enumerate(texts)}


def _without_letters(texts: list[str]) -> list[str]:
    """AGIEval, and many people, put each choice's letter in front of it."""
    lettered = [
        re.fullmatch(rf"(?s)\(?{letter}[).:]\s*+(.+)", text)
        for letter, text in zip(ascii_uppercase, texts, strict=False)
    ]
    bare = [match[1] for match in lettered if match]
    return bare if len(bare) == len(texts) else texts


def _by_text(row: Choices, answer: str) -> str | None:
    same = [text for text in row.named.values() if normal(text) == normal(answer)]
    return answer if answer in same else next(iter(same), None)


def _by_label(row: Choices, answer: str) -> str | None:
    """A choice's letter, or the number in its column's name."""
    label = re.sub(r"^(\(?[a-z][).:]) .*", r"\1", answer.lower()).removesuffix(".0").strip("().:")
    if "a" in row.named or "b" in row.named:
        return row.named.get(label)
    letters = dict(zip(ascii_lowercase, row.named.values(), strict=False))
    return row.named.get(label) or letters.get(label)


def _by_index(first: int, row: Choices, answer: str) -> str | None:
    numbered = {str(number): text for number, text in enumerate(row.named.values(), first)}
    return numbered.get(answer.removesuffix(".0"))


def resolve(rows: list[Choices]) -> list[tuple[str, ...]]:
    """Each row's right choices. A file names them all by text, all by label, or all by index."""

    def read(way: Callable[[Choices, str], str | None]) -> list[tuple[str, ...]]:
        return [tuple(way(row, answer) or "" for answer in row.answers) for row in rows]

    ways = {"text": _by_text, "label": _by_label}
    ways |= {f"index from {first}": partial(_by_index, first) for first in (0, 1)}
    if all(row.way == "answer_text" for row in rows):
        ways = {"text": _by_text}
    elif all(row.way == "answer_index" for row in rows):
        ways = {"index from 0": ways["index from 0"]}
    elif any(name.isdigit() for row in rows for name in row.named):
        # The columns' own names count the choices.
        ways = {"text": _by_text, "label": _by_label}
    readings = {name: read(way) for name, way in ways.items()}
    whole = {name: reading for name, reading in readings.items() if all(map(all, reading))}
    # With no reading that suits every row, a row may go by either its text or its label.
    fitting = whole or {name: readings[name] for name in list(readings)[:2]}
    found = []
    for index, row in enumerate(rows):
        meant = {reading[index]: name for name, reading in fitting.items() if all(reading[index])}
        answer = f"{row.place}: the answer {excerpt(', '.join(row.answers))}"
        if not meant:
            raise ChainOfImagesError(f"{answer} is no choice's {' or '.join(fitting)}.")
        if len(meant) > 1:
            one, other = list(meant.values())[:2]
            raise ChainOfImagesError(
                f"{answer} is one choice's {one} and another's {other}. Give answers as letters, "
                "or name their column as answer_text or answer_index (from 0), with columns= or "
                "--column."
            )
        found.append(next(iter(meant)))
    return found
