"""The result of a run, and its HTML page. Templates escape everything, and pages forbid scripts."""

import base64
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import IO, Any

from PIL.Image import Image

from chainofimages._core.documents import File, PagePrint
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.markdown import Escaper, picture_of
from chainofimages._core.messages import (
    CUE,
    MessageFormat,
    convert_messages,
    numbered,
    reading_turn,
    user_turn,
    with_latest_pictures,
)
from chainofimages._core.pixels import encode
from chainofimages._core.replies.answers import split_thoughts
from chainofimages._core.sight import Sight
from chainofimages._core.storage import records
from chainofimages._core.storage.files import atomic_write
from chainofimages._core.storage.migration import drawing_of_close_up
from chainofimages._core.storage.pictures import Allowance, Entry
from chainofimages._core.values import CloseUp, Message, Step, StrPath, Table, Usage

_ON_A_PAGE = Sight(max_side=2048)


@cache
def _templates() -> Any:
    import jinja2  # A run that shows no page does not wait for it.

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("chainofimages._core"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_url"] = lambda image: encode(_ON_A_PAGE.fit(image), pad=False).url
    environment.filters["outlines"] = _outlines
    return environment


def _outlines(steps: Sequence[Step]) -> dict[tuple[str, int], list[tuple[int, CloseUp]]]:
    """For each attached image, page and step, the numbers and regions of its close-ups."""
    found: dict[tuple[str, int], list[tuple[int, CloseUp]]] = {}
    for index, step in enumerate(steps):
        region = step.region
        if region is None:
            continue
        if step.page:
            whole = "page", index
        elif region.image is not None:
            whole = "image", region.image
        else:
            whole = "step", drawing_of_close_up(steps, index) or 0
        found.setdefault(whole, []).append((index + 1, region))
    return found


def render(template: str, **values: Any) -> str:
    page: str = _templates().get_template(template).render(**values)
    return page.encode(errors="replace").decode()  # models can emit half of a surrogate pair


@dataclass(frozen=True, kw_only=True)
class Chain:
    """A question, the pictures made for it, and the answer."""

    question: str
    images: tuple[Image, ...] = field(default=(), repr=False)
    """The pictures that came with the question, after those of earlier questions."""
    steps: tuple[Step, ...] = field(default=(), repr=False)
    """The pictures that were made for this question."""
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
    messages: tuple[Message, ...] = field(default=(), repr=False)
    """The whole conversation as the answering model had it, with its last reply."""
    transcript: str = field(default="", repr=False)
    """All that the drawers wrote, in order. An answer that was withheld is still in it."""
    data: Mapping[str, Table] = field(default_factory=dict, repr=False)
    """The tables that came with the question, and with earlier ones."""
    earlier_steps: tuple[Step, ...] = field(default=(), repr=False)
    """The pictures of earlier questions. Pictures are numbered through these and then `steps`."""
    files: tuple[File | None, ...] = field(default=(), repr=False, compare=False)
    """For each of `images`, its own compressed bytes, from which a document's pages come."""
    recognised: tuple[Mapping[int, PagePrint], ...] = field(default=(), repr=False, compare=False)
    """For each of `images`, the pages that OCR has read, so that a later question need not."""

    said: tuple[str, ...] = field(default=(), repr=False)
    """The answering model's words for a reader: before each step, and after the last."""
    history: tuple[Message, ...] = field(default=(), repr=False)
    """The instructions, and the conversation before the question."""
    earlier_images: int = field(default=0, repr=False)
    """How many of `images` came with earlier questions."""

    def to_messages(
        self,
        *,
        format: MessageFormat = "openai",
        sight: Sight | None = None,
        cue: str = CUE,
        keep_pictures: int | None = None,
    ) -> list[dict[str, Any]]:
        """The instructions, the history, the question and the pictures, for a client.

        The drawer's text, with its counts and its guess, is left out. A damaged picture is a
        `DrawingError`.

        Args:
            sight: By default, sizes that all the models of that format's own service take.
            cue: The sentence that goes with the pictures.
            keep_pictures: Include only so many of the latest.
        """
        steps = numbered((*self.earlier_steps, *self.steps))
        if any(turn.role != "system" for turn in self.history):  # It has the earlier pictures.
            steps = steps[len(self.earlier_steps) :]
        parts = reading_turn(
            self.prompt or self.question,
            self.images,
            steps[-(keep_pictures or 0) :],
            cue,
            self.earlier_images,
        )
        turns = with_latest_pictures([*self.history, user_turn(parts)], keep_pictures)
        return convert_messages([replace(turn, sight=sight) for turn in turns], format=format)

    def to_markdown(self, *, url: Callable[[Step], str] | None = None) -> str:
        """What an end user should see: what the model said, with each picture in its place.

        The model's own images and HTML are escaped, so that a front end fetches nothing.

        Args:
            url: Gives a picture's address. By default it is a data URL.
        """
        said = self.said or (*[""] * len(self.steps), split_thoughts(self.reply or "")[1])
        escaper, text = Escaper(), ""
        for words, step in zip(said, self.steps, strict=False):
            text += escaper.feed(words) + escaper.end_paragraph() + picture_of(step, url)
        return text + escaper.feed(said[-1]) + escaper.finish()

    def to_html(self, path: StrPath | None = None) -> str:
        """Return one self-contained page, and write it to `path` if one is given."""
        page = render("page.html", chain=self)
        if path is not None:
            with atomic_write(path) as file:
                file.write(page.encode())
        return page

    def _repr_html_(self) -> str:
        return render("notebook.html", chain=self)

    def save(self, path: StrPath | IO[bytes]) -> None:
        """Write the chain to a path or a binary file. An interrupted save leaves the old file."""
        records.save(vars(self), path)

    @staticmethod
    def load(path: StrPath | IO[bytes]) -> "Chain":
        """Read a chain that this or any earlier release saved."""
        return Chain(**records.load(path)[0])

    def to_dict(self) -> dict[str, Any]:
        """The whole chain as plain JSON values, with each picture's file in base64."""
        return records.encode(vars(self), _in_base64)

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> "Chain":
        """Read what `to_dict` gave, in this or any earlier release."""
        try:
            allowance = Allowance("The dictionary", len(json.dumps(dict(data))))
            fields = records.decode(dict(data), _from_base64, allowance)
        except records.MALFORMED as error:
            raise ChainOfImagesError(f"The dictionary is not a chain: {error!r}") from error
        return Chain(**fields)


def _in_base64(name: str, content: bytes) -> Entry:
    return {"base64": base64.b64encode(content).decode()}


def _from_base64(entry: Entry) -> bytes:
    return base64.b64decode(entry.get("base64") or entry["png"])  # The latter is version 2's.
