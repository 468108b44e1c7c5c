"""Chains and transcripts as training data for a VLM."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from chainofimages import Chain, ChainOfImages, ChainOfImagesError, Message
from chainofimages._core.errors import excerpt
from chainofimages._core.messages import convert
from chainofimages._core.pixels import encode
from chainofimages._engine.settings import DEFAULT_SIZE
from chainofimages._runtime.extras import needs
from chainofimages.drawers._tuned import conversation, tuned, turns_of, words_in


def to_dataset(
    rows: Iterable[Chain | Mapping[str, Any]], *, system: ChainOfImages | None = None
) -> Any:
    """A `datasets.Dataset` with `messages` and `images`, as TRL reads it.

    Each row is one whole conversation. A `{"type": "image"}` part stands for the next of the row's
    `images`. It needs the `datasets` extra.

    Args:
        rows: Chains, or dictionaries with a `question` and a `transcript`.
        system: The system that will serve the tuned model, whose prompts and pictures the rows then
            have. By default they are those of a `TunedDrawer`, as a recipe with `vlm` trains on.
            A chain in which a model drew for itself, or only read, then keeps its conversation.
    """
    with needs("datasets"):
        from datasets import Dataset, Features, Image, Value

    part = {"type": Value("string"), "text": Value("string")}
    features = Features(
        {"messages": [{"role": Value("string"), "content": [part]}], "images": [Image()]}
    )
    made = []
    for number, row in enumerate(rows, 1):
        try:
            made.append(_row(_conversation(row, system)))
        except ChainOfImagesError as error:
            raise ChainOfImagesError(f"Row {number}: {error}") from error
    return Dataset.from_dict({name: [row[name] for row in made] for name in features}, features)


def _conversation(row: object, system: ChainOfImages | None) -> Sequence[Message]:
    match row:
        case Chain():
            return _of_a_chain(row, system)
        case {"question": str(question), "transcript": str(transcript)}:
            system = system or tuned()
            has_images = getattr(system.drawers[-1], "images", True)
            return conversation(system, question, turns_of(transcript, images=has_images))
    raise ChainOfImagesError('expected a Chain, or a dictionary with "question" and "transcript".')


def _of_a_chain(chain: Chain, system: ChainOfImages | None) -> Sequence[Message]:
    """A drawer's SVG and reasoning become the model's own turns, if no model had them as such."""
    if chain.reply is None:
        raise ChainOfImagesError(f"no model answered {excerpt(chain.question)}.")
    spoken = "".join(message.text for message in chain.messages if message.role == "assistant")
    drawn = [step for step in chain.steps if step.drawing and not step.language]
    is_its_own = all(step.text.strip() in spoken for step in drawn)
    if chain.messages and is_its_own and (system is None or not drawn):
        return chain.messages
    turns = [f"{words_in(step.text)}\n{step.drawing}".strip() for step in drawn]
    return conversation(
        system or tuned(size=max((max(step.image.size) for step in drawn), default=DEFAULT_SIZE)),
        chain.prompt or chain.question,
        [*turns, chain.reply],
        images=chain.images[chain.earlier_images :],
        history=[turn for turn in chain.history if system is None or turn.role != "system"],
    )


def _row(conversation: Sequence[Message]) -> dict[str, Any]:
    messages = convert(conversation, "transformers")
    images = []
    for message in messages:
        for part in message["content"]:
            if part["type"] == "image":
                images.append({"bytes": encode(part.pop("image")).data, "path": None})
    return {"messages": messages, "images": images}
