"""A drawer that calls no model: it draws the data that came with the question."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial

from chainofimages._core.errors import ChainOfImagesError, DrawingError
from chainofimages._core.values import Reply, Table
from chainofimages._inputs.tables import in_words
from chainofimages._protocols import Canvas, Item
from chainofimages.drawers._finders import graphs
from chainofimages.drawers._finders.charts import charts
from chainofimages.drawers._finders.everything import find_all
from chainofimages.drawers._finders.found import Found, Plan
from chainofimages.drawers._items import Restated

_MOST_FINDS = 12


@dataclass(frozen=True, kw_only=True)
class DataDrawer:
    """Draws the `data` tables, and whatever drawable data the question's text holds.

    That is ASCII art and grids, runs of numbers, tables, graphs, formulas in x, WKT and GeoJSON,
    FEN and SVG paths. What it recognises and cannot draw gets a warning, and stays as text.
    """

    keep_text: bool = True
    """Leave the data in the question, beside its picture. Otherwise a few words take its place,
    as they always do for a long table in `data`."""

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        """Yield a figure for each table, and for each find."""
        tables = ""
        for name, table in canvas.data.items():
            found = Found([], f"the table {name!r}", partial(_plan, name, table))
            shown, left_out = yield from _drawn(found, canvas)
            tables += in_words(
                {name: table}, whole=not shown, brief=bool(shown) and not self.keep_text
            )
            tables += f"Its chart leaves out {left_out}.\n\n" * bool(left_out)
        finds, notes = find_all(canvas.question), []
        if len(finds) > _MOST_FINDS:
            yield Reply(
                "",
                warnings=(
                    f"Only the first {_MOST_FINDS} of {len(finds)} pieces of data were drawn.",
                ),
            )
        for found in finds[:_MOST_FINDS]:
            shown, left_out = yield from _drawn(found, canvas)
            if shown and not left_out and not self.keep_text:
                notes += [(span, f"[{found.what}, shown in {shown}]") for span in found.spans]
        question = canvas.question
        for (start, end), note in sorted(notes, reverse=True):
            question = question[:start] + note + question[end:]
        if tables or notes:
            yield Restated("", prompt=tables + question)


def _plan(name: str, table: Table) -> Plan:
    return graphs.from_table(table) or charts(table, name)


def _drawn(found: Found, canvas: Canvas) -> Generator[Item, None, tuple[str, str]]:
    """Returns which pictures show it, if any do, and what they leave out."""
    first = len(canvas.steps) + 1
    try:
        plan = found.plan()
    except ChainOfImagesError as error:
        yield Reply("", warnings=(f"Could not draw {found.what}. {error}".strip(),))
        return "", ""
    try:
        yield from plan.figures
    except DrawingError:  # The loop has recorded why.
        yield Reply("", warnings=(f"Could not draw {found.what}.",))
        return "", ""
    if left_out := ", ".join(plan.left_out)[:500]:
        yield Reply("", warnings=(f"The picture of {found.what} leaves out {left_out}.",))
    last = len(canvas.steps)
    return f"picture {last}" if first == last else f"pictures {first} to {last}", left_out
