"""Which of a file's columns holds what."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from chainofimages._core.errors import ChainOfImagesError

_USUAL = {
    "question": ("question", "input", "prompt"),
    "answer": ("answer", "target", "label"),
    "answer_index": ("answerindex",),
    "answer_text": ("answertext",),
    "choices": ("choices", "options"),
    "group": ("group", "level", "category"),
    "id": ("id", "questionid", "qid"),
    "transcript": ("transcript",),
    "images": (),
    "data": ("data", "table", "tables"),
}
_IMAGE = re.compile(r"images|image\d*|filename")
# These are never read. But beside one of them, a usual column may not be what it seems.
_RIVALS = {"answer": ("expected", "correctanswer", "groundtruth", "gold")}
_ANSWERS = ("answer_index", "answer_text", "answer")


def key_of(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def is_given(value: object) -> bool:
    return value is not None and not (isinstance(value, str | list) and not value)


class ColumnNames:
    """The names that the user gave, and otherwise the usual ones."""

    HOW = 'name them, as in columns={"question": "text"} or --column question=text.'

    def __init__(self, named: Mapping[str, str | Sequence[str]] | None = None) -> None:
        if unknown := set(named or ()) - _USUAL.keys():
            raise ValueError(f"A column can be {', '.join(_USUAL)}, not {unknown.pop()!r}.")
        self.named: dict[str, list[str]] = {}
        for role, given in (named or {}).items():
            names = [given] if isinstance(given, str) else given
            self.named[role] = [key_of(name) for name in names if name]
        self.taken = {name for names in self.named.values() for name in names}

    def fit(self, header: Iterable[str]) -> bool:
        keys = set(map(key_of, header))
        return all(any(self._names(r, keys) for r in roles) for roles in (["question"], _ANSWERS))

    def _names(self, role: str, keys: Iterable[str]) -> list[str]:
        if role in self.named:
            return [name for name in self.named[role] if name in keys]
        if role in _ANSWERS and self.named.keys() & _ANSWERS:
            return []
        usual = filter(_IMAGE.fullmatch, keys) if role == "images" else _USUAL[role]
        return [name for name in usual if name in keys and name not in self.taken]

    def all(self, role: str, record: Mapping[str, Any]) -> dict[str, Any]:
        return {name: record[name] for name in self._names(role, record) if is_given(record[name])}

    def first(self, role: str, record: Mapping[str, Any]) -> Any:
        return next(iter(self.all(role, record).values()), None)

    def only(self, role: str, record: Mapping[str, Any], place: str) -> list[Any]:
        """The values of the columns that were named, or of the one usual column that is there."""
        found = self.all(role, record)
        if role in self.named or not found:
            return list(found.values())
        rivals = {key: record[key] for key in _RIVALS.get(role, ()) if is_given(record.get(key))}
        candidates = found | rivals
        if len({str(value).strip() for value in candidates.values()}) > 1:
            one, other = list(candidates)[:2]
            raise ChainOfImagesError(
                f"{place}: the columns {one!r} and {other!r} could each be the {role}. Name the "
                f'right one, as in columns={{"{role}": "{one}"}} or --column {role}={one}.'
            )
        return list(found.values())[:1]
