"""The result of a run."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from PIL.Image import Image

from chainofimages._core import archive, records
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.html import render
from chainofimages._core.messages import Format, convert, reader_message
from chainofimages._core.stored import StrPath, atomic_write
from chainofimages._core.values import Step, Usage


@dataclass(frozen=True, kw_only=True)
class Chain:
    """A question, the pictures made for it, and the answer."""

    question: str
    images: tuple[Image, ...] = field(default=(), repr=False)
    """The pictures that came with the question."""
    steps: tuple[Step, ...] = field(default=(), repr=False)
    answer: str | None = None
    """The final answer alone, the whole reply where none is marked, or `None` if there is none."""
    reply: str | None = None
    """The VLM's full reply where there is a VLM, otherwise the drawer's conclusion."""
    warnings: tuple[str, ...] = ()
    """Every warning of the run, the steps' included."""
    usage: Usage = field(default_factory=Usage)
    timings: dict[str, float] = field(default_factory=dict)
    """Seconds in `total`, and in each of `drawer`, `rasterizer`, `imaginer` and `vlm` that ran."""
    value: Any = None
    """The answer as the run's `answer_type`. A saved chain keeps it as plain JSON values."""
    prompt: str | None = field(default=None, repr=False)
    """What goes with the pictures, where that is not just the question: its tables, for one."""

    def to_messages(self, *, format: Format = "openai") -> list[dict[str, Any]]:
        """The question and the pictures, ready for a client's `messages` argument.

        The drawer's text, with its counts and its guess, is left out.
        """
        asked = reader_message(self.prompt or self.question, self.images, self.steps)
        return convert([asked], format)

    def to_html(self, path: StrPath | None = None) -> str:
        """Return one self-contained page, and write it to `path` if one is given."""
        page = render("page.html", chain=self)
        if path is not None:
            with atomic_write(path) as file:
                file.write(page.encode())
        return page

    def _repr_html_(self) -> str:
        return render("notebook.html", chain=self)

    def save(self, path: StrPath) -> None:
        """Write the chain to one file. An interrupted save leaves the old file as it was."""
        archive.save(vars(self), path)

    @staticmethod
    def load(path: StrPath) -> "Chain":
        """Read a chain that this or any earlier release saved."""
        return Chain(**archive.load(path)[0])

    def to_dict(self) -> dict[str, Any]:
        """The whole chain as plain JSON values, with each picture as a PNG in base64."""
        return records.encode(vars(self), lambda _, png: {"png": base64.b64encode(png).decode()})

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> "Chain":
        """Read what `to_dict` gave, in this or any earlier release."""
        try:
            allowance = records.Allowance("The dictionary", len(json.dumps(dict(data))))
            fields = records.decode(dict(data), lambda e: base64.b64decode(e["png"]), allowance)
        except records.MALFORMED as error:
            raise ChainOfImagesError(f"The dictionary is not a chain: {error!r}") from error
        return Chain(**fields)
