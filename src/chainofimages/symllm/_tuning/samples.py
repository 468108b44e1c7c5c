"""From conversations to tensors, whose tokens are those that the model is served."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from PIL.Image import Image

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.messages import convert
from chainofimages._core.values import Message
from chainofimages.vlms._local_inputs import for_processor

_IGNORED = -100  # a label on which no loss falls


class Span(NamedTuple):
    """One of the model's own turns."""

    prompt: str  # all that it is served before it
    pictures: int  # in that
    reply: str  # up to the token that ends it


class Sample(NamedTuple):
    spans: list[Span]  # Each prompt starts with the one before it and its reply.
    images: list[Image]

    @property
    def text(self) -> str:
        return self.spans[-1].prompt + self.spans[-1].reply


@dataclass(frozen=True)
class Sampler:
    processor: Any
    ends: Sequence[str]  # the tokens at which generation stops

    def samples(self, conversation: Sequence[Message]) -> list[Sample]:
        """One, unless the chat template writes earlier turns otherwise than they were generated."""
        messages = convert(for_processor(conversation, self.processor, "The vlm"), "transformers")
        samples: list[Sample] = []
        images: list[Image] = []
        for index, message in enumerate(messages):
            images += [part["image"] for part in message["content"] if part["type"] == "image"]
            if message["role"] != "assistant":
                continue
            span = self._span(messages[: index + 1], len(images))
            goes_on = samples and span.prompt.startswith(samples[-1].text)
            earlier = samples.pop().spans if goes_on else []
            samples.append(Sample([*earlier, span], list(images)))
        return samples

    def _span(self, messages: list[dict[str, Any]], pictures: int) -> Span:
        template = self.processor.apply_chat_template
        prompt = template(messages[:-1], add_generation_prompt=True, tokenize=False)
        whole = template(messages, tokenize=False)
        text = messages[-1]["content"][0]["text"]
        reply = whole.removeprefix(prompt) if whole.startswith(prompt) else text
        closed = [reply[: reply.index(end) + len(end)] for end in self.ends if end in reply]
        return Span(prompt, pictures, min(closed, key=len, default=reply.rstrip() + self.ends[0]))

    def batch(self, samples: Sequence[Sample]) -> dict[str, Any]:
        inputs = self._encoded([sample.text for sample in samples], [x.images for x in samples])
        ids = inputs["input_ids"]
        labels = torch.full_like(ids, _IGNORED)
        for row, sample in enumerate(samples):
            for prompt, pictures, reply in sample.spans:
                served = self._encoded([prompt], [sample.images[:pictures]])["input_ids"][0]
                start = len(served)
                if not torch.equal(ids[row, : start - 1], served[:-1]):
                    raise ChainOfImagesError("The vlm's processor rewrites a conversation's start.")
                end = len(
                    self._encoded([prompt + reply], [sample.images[:pictures]])["input_ids"][0]
                )
                start -= int(ids[row, start - 1] != served[-1])  # It has joined the reply's first.
                labels[row, start:end] = ids[row, start:end]
        return {**inputs, "labels": labels}

    def _encoded(self, texts: list[str], images: list[list[Image]]) -> Any:
        start = self.processor.tokenizer.bos_token
        return self.processor(
            text=texts,
            images=images if any(images) else None,
            add_special_tokens=not (start and texts[0].startswith(start)),
            padding=True,
            padding_side="right",
            return_tensors="pt",
        )
