"""Chains as training data for a VLM."""

from collections.abc import Iterable, Sequence
from typing import Any

from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._core.messages import attachment_parts, convert, user_turn
from chainofimages._core.pixels.encoding import encode
from chainofimages._core.values import Message
from chainofimages._runtime.extras import needs


def to_dataset(chains: Iterable[Chain]) -> Any:
    """A `datasets.Dataset` with `messages` and `images`, as TRL reads it.

    Each row is one chain's whole conversation, with what its drawer wrote between the pictures. A
    `{"type": "image"}` part stands for the next of
    the row's `images`. It needs the `datasets` extra.
    """
    with needs("datasets"):
        from datasets import Dataset, Features, Image, Value

    part = {"type": Value("string"), "text": Value("string")}
    features = Features(
        {"messages": [{"role": Value("string"), "content": [part]}], "images": [Image()]}
    )
    rows = [_row(chain) for chain in chains]
    return Dataset.from_dict({name: [row[name] for row in rows] for name in features}, features)


def _conversation(chain: Chain) -> Sequence[Message]:
    """A drawer's SVG and reasoning become the model's own turns, if no model had them as such."""
    spoken = "".join(message.text for message in chain.messages if message.role == "assistant")
    written = [step.text for step in chain.steps if step.drawing and not step.language]
    if chain.messages and all(text.strip() in spoken for text in written):
        return chain.messages
    before = "".join(step.text for step in chain.steps)
    last_word = chain.reply
    if not chain.messages and chain.transcript.startswith(before):
        last_word = chain.transcript.removeprefix(before)
    if not last_word:
        raise ChainOfImagesError(
            f"The chain of {excerpt(chain.question)} has no conversation: no model answered it."
        )
    asked = max((n for n, turn in enumerate(chain.messages) if turn.made), default=0)
    earlier = chain.messages[:asked]
    first_image = sum(len(turn.images) - len(turn.made) for turn in earlier)
    turns = [
        user_turn([*attachment_parts(chain.images, first_image), chain.prompt or chain.question])
    ]
    for step in chain.steps:
        turns += [Message("assistant", step.text.strip() or "..."), user_turn([step])]
    return [*earlier, *turns, Message("assistant", last_word)]


def _row(chain: Chain) -> dict[str, Any]:
    messages = convert(_conversation(chain), "transformers")
    images = []
    for message in messages:
        for part in message["content"]:
            if part["type"] == "image":
                images.append({"bytes": encode(part.pop("image")).data, "path": None})
    return {"messages": messages, "images": images}
