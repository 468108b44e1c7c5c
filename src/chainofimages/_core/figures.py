"""Drawing in a language other than SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, runtime_checkable

Table: TypeAlias = Mapping[str, Sequence[Any]]
"""Columns of equal length, by name. A cell is a number, bool, text, ISO date or `None`."""


@runtime_checkable
class Language(Protocol):
    """Turns a short source into SVG, and works out the layout."""

    @property
    def name(self) -> str:
        """The tag of its code fence."""

    @property
    def guide(self) -> str:
        """A few lines that teach it to a model."""

    def to_svg(self, source: str, /, *, data: Mapping[str, Table]) -> str:
        """Return one `<svg>`. A bad source raises `DrawingError`, in words a model can act on."""


@dataclass(frozen=True)
class Figure:
    """A drawing in a `Language`, given as itself or as the name of one of the run's."""

    source: str
    language: Language | str
