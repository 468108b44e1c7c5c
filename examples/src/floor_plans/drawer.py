from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from chainofimages import Canvas, ChainOfImagesError, DrawingError, Scene


@dataclass(frozen=True)
class Room:
    """In metres, from the top left corner of the plan."""

    name: str
    x: float
    y: float
    width: float
    depth: float


@dataclass(frozen=True)
class PlanDrawer:
    """Draws the list of rooms that is the run's `context`, and zooms on any that is asked about."""

    def draw(self, canvas: Canvas, /) -> Iterator[str | Scene]:
        rooms: list[Room] = canvas.context
        if not rooms:
            raise ChainOfImagesError("Pass the plan as context=[Room(...), ...].")
        width = max(room.x + room.width for room in rooms)
        depth = max(room.y + room.depth for room in rooms)
        yield (
            f'<svg viewBox="-0.5 -0.5 {width + 1} {depth + 1}" font-size="0.5" '
            'text-anchor="middle">'
        )
        for room in rooms:
            yield _outline(room) + _label(room) + "<!--Image-->"
        yield "</svg>"
        for room in rooms:
            if canvas.can_imagine and room.name in canvas.question:
                try:
                    yield Scene(room.name)
                except DrawingError:  # There is no photo of it, and the plan has to do.
                    continue


def _outline(room: Room) -> str:
    place = f'x="{room.x}" y="{room.y}" width="{room.width}" height="{room.depth}"'
    return f'<rect {place} fill="#eef4ff" stroke="black" stroke-width="0.08"/>'


def _label(room: Room) -> str:
    x, y = room.x + room.width / 2, room.y + room.depth / 2
    return f'<text x="{x}" y="{y}">{escape(room.name)}</text>'
