"""From a file's rows to questions."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from chainofimages import ChainOfImagesError, StrPath
from chainofimages._svg.scan import MARKER_PATTERN
from chainofimages._tables.numbers import NUMBER_WORDS
from chainofimages.evaluation._questions.cells import (
    Attachments,
    Choices,
    choices_of,
    listed_in,
    resolve,
    text_in,
)
from chainofimages.evaluation._questions.records import (
    ColumnNames,
    Record,
    records,
    records_of_dataset,
)
from chainofimages.evaluation._task import Question, Task

_PASSAGES = ("taskprefix", "instruction", "context", "passage")
_WORKED = re.compile(r"(?s).*\n#### *(\S.*)")  # GSM8K ends its working with the answer


def load_questions(
    path: StrPath | Any, *, columns: Mapping[str, str | Sequence[str]] | None = None
) -> Task:
    """Read your own questions, checking every row.

    Args:
        path: A CSV, JSON Lines, BIG-bench JSON, Parquet or xlsx file, an `imagefolder`, or a
            `datasets.Dataset`.
        columns: Your name, or list of names, for any of `question`, `answer`, `answer_index`,
            `answer_text`, `choices`, `group`, `id`, `images`, `data` and `transcript`.
    """
    named = ColumnNames(columns)
    if not isinstance(path, str | os.PathLike):
        rows = records_of_dataset(path)
        return Task(path.info.dataset_name or "dataset", to_questions(rows, "The dataset", named))
    folder = path if (path := Path(path)).is_dir() else path.parent
    return Task(path.stem, to_questions(records(path, named), path, named, folder=Path(folder)))


def to_questions(
    found: Iterable[Record],
    source: StrPath,
    columns: ColumnNames | None = None,
    *,
    choices: bool = True,
    folder: Path = Path(),
) -> list[Question]:
    columns = columns or ColumnNames()
    seen = set[str]()
    attachments = Attachments(folder, columns)
    rows = []
    for place, record in found:
        seen |= record.keys()
        rows.append(_row(place, record, columns, attachments, choices))
    if not rows:
        raise ChainOfImagesError(f"{source} has no questions.")
    if missing := columns.taken - seen:
        raise ChainOfImagesError(
            f"{source} has no column {missing.pop()!r}. It has: {', '.join(sorted(seen))}."
        )
    chosen = iter(resolve([offered for _, offered in rows if offered.named]))
    return [
        replace(question, answers=next(chosen), choices=tuple(offered.named.values()))
        if offered.named
        else question
        for question, offered in rows
    ]


def _row(
    place: str,
    record: dict[str, Any],
    columns: ColumnNames,
    attachments: Attachments,
    with_choices: bool,
) -> tuple[Question, Choices]:
    offered, answers, way = _choices_and_answers(place, record, columns)
    before = [record.get(name) for name in _PASSAGES if name not in columns.taken]
    parts = [text_in(part, place, "passage") for part in before if part]
    parts += [
        text_in(part, place, "question")
        for part in columns.only("question", record, place) or [None]
    ]
    group, name = (columns.first(role, record) for role in ("group", "id"))
    question = Question(
        "\n".join(parts),
        [text_in(answer, place, "answer") for answer in answers or [None]],
        group="" if group is None else text_in(group, place, "group"),
        images=attachments.images(place, record),
        data=attachments.data(place, record),
        id="" if name is None else str(name),
        transcript=_transcript(columns.first("transcript", record)),
    )
    named = choices_of(place, record, offered) if with_choices else {}
    if way == "answer_index" and not named:
        raise ChainOfImagesError(f"{place}: the answer is an index, but there are no choices.")
    return question, Choices(place, named, question.answers, way)


def _transcript(cell: Any) -> str:
    """A column of this name may also hold a recording's words, which have no pictures."""
    return cell if isinstance(cell, str) and ("<svg" in cell or MARKER_PATTERN.search(cell)) else ""


def _choices_and_answers(
    place: str, record: dict[str, Any], columns: ColumnNames
) -> tuple[Any, list[Any], str]:
    """Also gives the role of the column that the answers come from."""
    if isinstance(scores := record.get("targetscores"), dict) and scores:
        # BIG-bench lists some numbers twice, as "2" and as "two".
        texts = [k for k in scores if k not in NUMBER_WORDS or str(NUMBER_WORDS[k]) not in scores]
        return texts, [text for text in texts if scores[text] == 1], "answer_text"
    if len(columns.named.get("choices", ())) > 1:
        offered = list(columns.all("choices", record).values())
    else:
        offered = columns.first("choices", record)
    for way in ("answer", "answer_text", "answer_index"):
        if cells := columns.only(way, record, place):
            return offered, [answer for cell in cells for answer in _answers(cell)], way
    return offered, [], "answer"


def _answers(cell: Any) -> list[Any]:
    if isinstance(cell, str) and cell.startswith(('["', "['")):  # but [2, 3] is one answer
        cell = listed_in(cell) or cell
    if isinstance(cell, str) and (worked := _WORKED.fullmatch(cell)):
        return [worked[1]]
    return cell if isinstance(cell, list) else [cell]
