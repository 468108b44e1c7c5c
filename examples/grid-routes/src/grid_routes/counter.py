"""A VLM is anything that answers from messages. This one only counts painted cells."""

from collections.abc import Sequence

from PIL import Image

from chainofimages import Message
from grid_routes.drawer import SIDE


class CellCounter:
    def chat(self, messages: Sequence[Message], /) -> str:
        pictures = messages[-1].images
        if not pictures:
            return "There is no picture to count in."
        cells = pictures[-1].convert("L").resize((SIDE, SIDE), Image.Resampling.NEAREST)
        return f"Answer: {sum(cells.histogram()[:200])}"
