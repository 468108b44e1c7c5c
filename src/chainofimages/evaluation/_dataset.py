"""Chains as training data for a VLM."""

from collections.abc import Iterable
from typing import Any

from chainofimages._chain.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, excerpt
from chainofimages._messages import convert
from chainofimages._pictures.encoding import encode
from chainofimages._runtime.extras import needs


def to_dataset(chains: Iterable[Chain]) -> Any:
    """A `datasets.Dataset` with `messages` and `images`, as TRL reads it.

    Each row is one chain's whole conversation. A `{"type": "image"}` part stands for the next of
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


def _row(chain: Chain) -> dict[str, Any]:
    if not chain.messages:
        raise ChainOfImagesError(
            f"The chain of {excerpt(chain.question)} has no conversation, since no VLM answered it."
        )
    messages = convert(chain.messages, "transformers")
    images = []
    for message in messages:
        for part in message["content"]:
            if part["type"] == "image":
                images.append({"bytes": encode(part.pop("image")).data, "path": None})
    return {"messages": messages, "images": images}
