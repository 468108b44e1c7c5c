"""A `ChainOfImages` as a solver in Inspect, and Inspect's model as its VLM."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from chainofimages._core.chain import Chain
from chainofimages._core.encoding import encode
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.images import ImageLike, on_white
from chainofimages._core.messages import reader_message
from chainofimages._core.values import Message, Reply
from chainofimages._loop.system import ChainOfImages
from chainofimages._runtime.extras import needs
from chainofimages._sketchpad import photos
from chainofimages.vlms._replies import finished

with needs("inspect"):
    from inspect_ai import model as models
    from inspect_ai.solver import Generate, Solver, TaskState, solver

__all__ = ["InspectChat", "chain_of_images"]

_TURNS: dict[str, Any] = {
    "system": models.ChatMessageSystem,
    "user": models.ChatMessageUser,
    "assistant": models.ChatMessageAssistant,
}


@dataclass(frozen=True)
class InspectChat:
    """The model that Inspect is evaluating, or another of its models. Its calls join the log."""

    model: Any = None

    async def chat(self, messages: Sequence[Message], /) -> Reply:
        """Return the next turn. A reply that is empty or broke off is an error."""
        output = await models.get_model(self.model).generate(list(map(_to_inspect, messages)))
        usage = output.usage or models.ModelUsage()
        tokens = usage.input_tokens, usage.output_tokens
        return finished(
            output.model, output.completion, tokens, (), output.stop_reason, "max_tokens"
        )


def chain_of_images(system: ChainOfImages) -> Solver:
    """Answer each sample with `system`. Its tables are under `"data"` in the sample's metadata.

    The pictures join the sample's messages, and the output is the answer after `ANSWER:`.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        *history, asked = [_from_inspect(m) for m in state.messages if m.role in _TURNS]
        listed = (
            f"\n({chr(ord('A') + n)}) {choice.value}" for n, choice in enumerate(state.choices)
        )
        question, data = asked.text + "".join(listed), state.metadata.get("data")
        try:
            chain = await system.arun(question, images=asked.images, data=data, history=history)
        except ChainOfImagesError as error:
            _show(error.partial, state)
            raise
        _show(chain, state)
        state.output = models.ModelOutput.from_content(
            str(state.model), f"ANSWER: {chain.answer or ''}"
        )
        state.messages.append(state.output.message)
        return state

    @solver(name="chain_of_images")
    def registered() -> Solver:  # with no arguments, which Inspect would copy into its log
        return solve

    return registered()


def _show(chain: Chain | None, state: TaskState) -> None:
    if chain:
        state.metadata["chain_of_images"] = {"reply": chain.reply, "warnings": list(chain.warnings)}
    if chain and chain.steps:
        pictures = reader_message("", (), chain.steps).parts[:-1]
        state.messages.append(_to_inspect(Message("user", pictures)))


def _to_inspect(message: Message) -> Any:
    parts = [
        models.ContentText(text=part)
        if isinstance(part, str)
        else models.ContentImage(image=encode(part).url)
        for part in message.parts
    ]
    return _TURNS[message.role](content=parts)


def _from_inspect(message: Any) -> Message:
    images = [_source(part.image) for part in message.content_list if part.type == "image"]
    return Message(
        message.role, [*(photos.load(image, on_white) for image in images), message.text]
    )


def _source(image: str) -> ImageLike:
    return base64.b64decode(image.partition(",")[2]) if image.startswith("data:") else image
