"""A VLM that a recipe has tuned to draw and look. This drawer makes its training rows too."""

import json
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field

from chainofimages import (
    Canvas,
    Conclusion,
    Conversation,
    Item,
    NoAnswer,
    Rasterizer,
    StrPath,
    VLMLike,
)
from chainofimages._core.messages import Parts
from chainofimages._core.storage.files import check_stamp
from chainofimages._runtime.backends import check_backend
from chainofimages._runtime.extras import needs
from chainofimages._runtime.user_files import read_text
from chainofimages.drawers._prompted import prompts
from chainofimages.drawers._prompted.dialogue import Dialogue, question_parts
from chainofimages.drawers._symllm import SyMLLM
from chainofimages.rasterizers import BY_NAME, Resvg

SETTINGS, KIND, VERSION = "chainofimages.json", "tuned-vlm", 1  # the file beside the adapter
DECLINED = "Declined"  # what a transcript of `<!--Declined-->` has a model say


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
        yield from dialogue.demand_an_answer([*parts, prompts.ANSWER])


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
