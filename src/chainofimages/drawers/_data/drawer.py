"""A drawer that calls no model: it draws the data that came with the question."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

from chainofimages import Canvas, DrawingError, Figure, Item, Narrated, Restatement, Table, Warn
from chainofimages._runtime import workers
from chainofimages._runtime.extras import MissingExtraError
from chainofimages._tables.given import in_words
from chainofimages.drawers._data.charts.chart_choice import plan_for
from chainofimages.drawers._data.finders import MOST_FINDS, find_all
from chainofimages.drawers._data.found import FigurePlan, FigureSource
from chainofimages.languages import BY_NAME

_SECONDS = 30.0  # to look through a question's text, or a table's columns
_LONGEST_NOTE = 500


@dataclass(frozen=True, kw_only=True)
class DataDrawer:
    """Charts the `data` tables, and draws whatever data in the question's text has one reading.

    That is ASCII art and grids, runs of numbers, tables, graphs, formulas in x, WKT and GeoJSON,
    FEN and SVG paths. What it recognises and cannot draw gets a warning, and stays as text.
    """

    keep_text: bool = True
    """Leave the data in the question, beside its picture. Otherwise a few words take its place,
    as they always do for a long table in `data`."""

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        """Yield the figures of each table, and of each piece of data in the text."""
        tables = ""
        for name, table in canvas.data.items():
            tables += yield from self._draw_table(name, table, canvas)
        question = yield from self._draw_text(canvas)
        if tables or question != canvas.restated:
            yield Restatement(tables + question)

    def _draw_table(self, name: str, table: Table, canvas: Canvas) -> Generator[Item, None, str]:
        """Returns what the VLM is told of it. One from an earlier question may need a new chart."""
        plan = workers.call(
            plan_for, dict(table), canvas.restated, name, seconds=_SECONDS, subject="The table"
        )
        is_new = name in canvas.new_data
        earlier = {step.source for step in canvas.steps}
        is_drawn_already = earlier.issuperset(source.text for source in plan.sources)
        if not is_new and (is_drawn_already or not plan.is_asked_for):
            return ""
        shown = yield from _drawn(plan, f"the table {name!r}", canvas)
        if not is_new or f'The table "{name}" has' in canvas.restated:
            return ""
        return in_words({name: table}, whole=not shown, brief=bool(shown) and not self.keep_text)

    def _draw_text(self, canvas: Canvas) -> Generator[Item, None, str]:
        """Returns the question, with a few words in place of any data that is not to be kept."""
        question, replacements = canvas.restated, []
        try:
            finds = workers.call(
                find_all, question, seconds=_SECONDS, subject="The question's text"
            )
        except DrawingError as error:
            yield Warn(f"No data was looked for. {error}")
            return question
        if len(finds) > MOST_FINDS:
            yield Warn(f"Only the first {MOST_FINDS} pieces of data were drawn.")
        for spans, what, plan in finds[:MOST_FINDS]:
            shown = yield from _drawn(plan, what, canvas)
            if shown and not plan.left_out and not self.keep_text:
                replacements += [(span, f"[{what}, shown in {shown}]") for span in spans]
        for (start, end), words in sorted(replacements, reverse=True):
            question = question[:start] + words + question[end:]
        return question


def _drawn(plan: FigurePlan, what: str, canvas: Canvas) -> Generator[Item, None, str]:
    """Returns which pictures show it, if any do."""
    first = len(canvas.steps) + 1
    try:
        if plan.refusal:
            raise DrawingError(plan.refusal)
        for source in plan.sources:
            yield Narrated(_figure(source), "", caption=source.caption)
    except (DrawingError, MissingExtraError) as error:
        yield Warn(f"Could not draw {what}. {error}")
        return ""
    if left_out := ", ".join(plan.left_out)[:_LONGEST_NOTE]:
        yield Warn(f"The picture of {what} leaves out {left_out}.")
    last = len(canvas.steps)
    return f"picture {last}" if first == last else f"pictures {first} to {last}"


def _figure(source: FigureSource) -> Figure:
    return Figure(source.text, "svg" if source.language == "svg" else BY_NAME[source.language]())
