"""A `ChainOfImages` as a solver in Inspect, and Inspect's model as its VLM."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any

from chainofimages import Chain, ChainOfImages, ChainOfImagesError, Message, Reply, Sight, Usage
from chainofimages._core.messages import as_seen, user_turn
from chainofimages._core.pixels import encode
from chainofimages._core.sight import ANY_SERVICE
from chainofimages._documents.opening import open_document
from chainofimages._runtime.extras import needs
from chainofimages._runtime.identity import unknown
from chainofimages.evaluation._task import chosen, stated
from chainofimages.vlms._hosts import finished, usage_of

with needs("inspect"):
    from inspect_ai import model as models
    from inspect_ai.solver import Generate, Solver, TaskState, solver

__all__ = ["InspectChat", "chain_of_images"]

_TURNS: dict[str, Any] = {
    "system": models.ChatMessageSystem,
    "user": models.ChatMessageUser,
    "assistant": models.ChatMessageAssistant,
}


@dataclass(frozen=True, repr=False)
class InspectChat:
    """The model that Inspect is evaluating, or another of its models. Its calls join the log."""

    model: Any = None
    sight: Sight = field(default=ANY_SERVICE, kw_only=True)
    """What the model sees."""

    async def chat(self, messages: Sequence[Message], /) -> Reply:
        """Return the next turn. A reply that is empty or broke off is an error."""
        request = [_to_inspect(as_seen(message, self.sight)) for message in messages]
        output = await models.get_model(self.model).generate(request)
        return finished(
            output.model, Reply(output.completion, usage=_usage(output.usage)), output.stop_reason
        )

    def __repr__(self) -> str:
        return unknown(self)  # Which model and settings it has is decided by Inspect, at each run.


def _usage(usage: Any) -> Usage:
    if usage is None:
        return usage_of(None, None)
    cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    read = usage.input_tokens + cached
    return usage_of(read, max(usage.output_tokens, usage.total_tokens - read))


def chain_of_images(system: ChainOfImages) -> Solver:
    """Answer each sample with `system`. Its tables are under `"data"` in the sample's metadata.

    The pictures join the sample's messages, and the output is the answer after `ANSWER:`.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        *earlier, asked = [message for message in state.messages if message.role in _TURNS]
        history = [_from_inspect(message) for message in earlier]
        # A document is searched and zoomed as an attachment, whichever turn it came with.
        files = [file for message in earlier for file in _files_in(message, "document")]
        files += _files_in(asked, "image", "document")
        choices = [choice.value for choice in state.choices]
        listed = [
            f"({letter}) {text}" for letter, text in zip(ascii_uppercase, choices, strict=False)
        ]
        question = "\n".join([asked.text, *listed])
        data = state.metadata.get("data")
        try:
            chain = await system.arun(question, images=files, data=data, history=history)
        except ChainOfImagesError as error:
            _show(error.partial, state)
            raise
        _show(chain, state)
        answer = chain.answer or ""
        if choices and (choice := chosen(stated(chain), choices)) is not None:
            answer = ascii_uppercase[choices.index(choice)]
            for index in range(len(choices)):  # Inspect's `choice()` scorer reads only these marks.
                state.choices.mark_choice(index, index == choices.index(choice))
        state.output = models.ModelOutput.from_content(str(state.model), f"ANSWER: {answer}")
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
        state.messages.append(_to_inspect(user_turn(chain.steps)))


def _to_inspect(message: Message) -> Any:
    parts = [
        models.ContentText(text=part)
        if isinstance(part, str)
        else models.ContentImage(image=encode(part).url)
        for part in message.parts
    ]
    return _TURNS[message.role](content=parts)


def _files_in(message: Any, *kinds: str) -> list[str]:
    """The paths or data URLs of its parts of these kinds."""
    for part in message.content_list:
        if part.type in ("audio", "video"):
            raise ChainOfImagesError(f"The sample has {part.type}, which no picture can show.")
    return [getattr(part, part.type) for part in message.content_list if part.type in kinds]


def _from_inspect(message: Any) -> Message:
    images = [open_document(file).overview for file in _files_in(message, "image")]
    return Message(message.role, [*images, message.text])
