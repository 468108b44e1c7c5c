"""A VLM that is tuned to draw and look, and the conversations that it is tuned on."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, is_dataclass, replace
from typing import Any

from chainofimages import (
    Canvas,
    ChainOfImages,
    ChainOfImagesError,
    Conclusion,
    Conversation,
    DrawingError,
    Item,
    Message,
    NoAnswer,
    Rasterizer,
    StrPath,
    VLMLike,
)
from chainofimages._core.messages import Parts
from chainofimages._core.storage.files import check_stamp
from chainofimages._runtime.backends import check_backend, sight_of
from chainofimages._runtime.extras import needs
from chainofimages._runtime.user_files import read_text
from chainofimages._svg.scan import MARKER, MARKER_PATTERN, Scanner
from chainofimages.drawers._prompted.dialogue import Dialogue, question_parts
from chainofimages.drawers._prompted.drawer import ANSWER
from chainofimages.drawers._symllm import SyMLLM
from chainofimages.rasterizers import BY_NAME, Resvg

SETTINGS, KIND, VERSION = "chainofimages.json", "tuned-vlm", 1  # the file beside the adapter
DECLINED = "Declined"  # what a transcript of `<!--Declined-->` has a model say
_COMMENT = re.compile(r"(?s)<!--\s*+(.*?)\s*-->")


@dataclass(frozen=True)
class TunedDrawer:
    """Holds the conversation of `to_dataset`'s rows: the bare question, and pictures with no words.

    `ChainOfImages.from_pretrained` makes one from a recipe's folder.
    """

    vlm: VLMLike
    _: KW_ONLY
    size: int = 448
    """The picture size that it was tuned at."""
    rasterizer: Rasterizer = field(default_factory=Resvg)
    max_turns: int = 32
    """Replies that may ask for a picture, before the model is told to answer."""
    images: bool = True
    """Without them it is the text baseline: its one reply is the answer, and nothing is drawn."""

    def __post_init__(self) -> None:
        check_backend(self.vlm, "vlm")

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        """Hold one conversation with the model."""
        parts = question_parts(canvas)
        if not self.images:
            conversation = Conversation(self.vlm, canvas)
            reply = conversation.say(*parts)
            yield Conclusion(reply, vlm=self.vlm, messages=tuple(conversation.messages))
            return
        dialogue = Dialogue(self.vlm, canvas)
        for _ in range(self.max_turns):
            reading = yield from dialogue.turn(parts)
            if not reading.requests:
                yield from dialogue.conclude()
                if dialogue.reply == DECLINED:
                    yield NoAnswer("The model declined a question of another kind.")
                return
            shown = yield from dialogue.go_on(reading)
            pictures: Parts = [step.image for step in shown.steps]
            parts = [*pictures, *shown.refusals]
        yield from dialogue.demand_an_answer([*parts, ANSWER])


def load_trained(name: StrPath) -> TunedDrawer | SyMLLM:
    """Whichever kind of model a recipe has written to this folder or hub id."""
    with needs("local"):
        from chainofimages.symllm._checkpoint import locate
        from chainofimages.vlms import TransformersChat

    if not (path := locate(name) / SETTINGS).is_file():
        return SyMLLM.from_pretrained(name)
    stored = json.loads(read_text(path, "utf-8"))
    check_stamp(stored, KIND, VERSION, path)
    return TunedDrawer(
        TransformersChat(
            name, quantize=stored["quantize"], max_new_tokens=stored["max_new_tokens"]
        ),
        size=stored["size"],
        rasterizer=BY_NAME[stored["rasterizer"]](),
        max_turns=stored["max_turns"],
        images=stored["images"],
    )


class Teacher:
    """Says its turns in order."""

    def __init__(self, turns: Sequence[str], like: Any = None) -> None:
        self.left = list(turns)
        self.sight = sight_of(like)

    def chat(self, messages: Sequence[Message], /) -> str:
        if not self.left:
            raise ChainOfImagesError(
                f"Its last turn was not taken as the answer: {messages[-1].text}"
            )
        return self.left.pop(0)


def turns_of(transcript: str, *, images: bool = True) -> list[str]:
    """Before each picture, the comments and the whole drawing so far. Then the last comments."""
    if not images:
        return [_COMMENT.sub(r"\n\1\n", MARKER_PATTERN.sub("", transcript)).strip()]
    scanner = Scanner()
    turns = []
    for picture in (*scanner.feed(transcript), *scanner.finish()):
        if picture.warnings:
            raise DrawingError(picture.warnings[0])
        turns.append(f"{picture.words}\n{picture.xml}".strip())
    if not (last := scanner.take()[1]):
        raise ChainOfImagesError(f"The transcript has no answer after its last {MARKER}.")
    return [*turns, last]


def words_in(text: str) -> str:
    """The comments in one step's text."""
    return "\n".join(_COMMENT.findall(MARKER_PATTERN.sub("", text)))


def tuned(**settings: Any) -> ChainOfImages:
    """The system that serves a model which a recipe has tuned, but for that model."""
    return ChainOfImages(drawer=TunedDrawer(Teacher([]), **settings))


def conversation(
    system: ChainOfImages, question: str, turns: Sequence[str], **arguments: Any
) -> tuple[Message, ...]:
    """All that the model of `system` is sent and says, if it replies with `turns`."""
    *earlier, last = system.drawers
    if not is_dataclass(last) or "vlm" not in [field.name for field in fields(last)]:
        raise TypeError("The system's last drawer must be a VLM that draws for itself.")
    drawer: Any = last
    teacher = Teacher(turns, like=drawer.vlm)
    taught = replace(system, drawer=[*earlier, replace(drawer, vlm=teacher)], vlm=None)
    chain = taught.run(question, **arguments)
    for step in chain.steps:
        if step.faults or (step.is_blank and step is chain.steps[-1]):
            raise DrawingError(f"Its picture {step.number} is damaged. {step.warnings[0]}")
    if teacher.left or len(chain.steps) < len(turns) - 1:
        raise ChainOfImagesError(f"Not all of it could be drawn. {' '.join(chain.warnings)}")
    return chain.messages
