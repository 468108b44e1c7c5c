"""Rows of text, as a file or a question has them, before anything is known of what they mean."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple


class Row(NamedTuple):
    line: int
    cells: list[str]
    gap: int = 0  # empty lines above it

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def width(self) -> int:
        """How many cells it has, up to the last one that holds anything."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def filled_rows(numbered: Iterable[tuple[int, list[str]]]) -> Iterator[Row]:
    gap = 0
    for line, cells in numbered:
        if any(map(str.strip, cells)):
            yield Row(line, cells, gap)
            gap = 0
        else:
            gap += 1


class Sheet(NamedTuple):
    source: str  # for messages
    rows: list[Row]  # Empty rows are left out.
    separator: str = ""  # between the cells, if it was text
    pictures: Collection[tuple[int, int]] = ()  # the line and the column at which each one lies
    name: str = ""  # in its workbook
    notes: Sequence[str] = ()  # for a model, on how it was read
    hides_rows: bool = False

    def place(self, row: Row) -> str:
        return f"{self.source}, {'line' if self.separator else 'row'} {row.line}"
