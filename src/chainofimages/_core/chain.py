"""The result of a run."""

from dataclasses import dataclass, field
from typing import Any

from PIL.Image import Image

from chainofimages._core.messages import Format, convert, reader_messages
from chainofimages._core.stored import StrPath, atomic_write
from chainofimages._core.types import Step, Usage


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

    def to_messages(self, *, format: Format = "openai") -> list[dict[str, Any]]:
        """The question and the pictures, ready for a client's `messages` argument.

        The drawer's text, with its counts and its guess, is left out.
        """
        return convert(reader_messages(self.question, self.images, self.steps), format)

    def to_html(self, path: StrPath | None = None) -> str:
        """Return one self-contained page, and write it to `path` if one is given."""
        from chainofimages._core.html import render

        page = render("page.html", chain=self)
        if path is not None:
            with atomic_write(path) as file:
                file.write(page.encode())
        return page

    def _repr_html_(self) -> str:
        from chainofimages._core.html import render

        return render("notebook.html", chain=self)

    def save(self, path: StrPath) -> None:
        """Write the chain to one file. An interrupted save leaves the old file as it was."""
        from chainofimages._core.storage import save

        save(self, path)

    @staticmethod
    def load(path: StrPath) -> "Chain":
        """Read a chain that this or any earlier release saved."""
        from chainofimages._core.storage import load

        return load(path)
