"""Greedy decoding, with pictures joining the sequence and drafts verified many tokens a pass."""

from collections.abc import Generator, Iterator

import torch
from PIL import Image

from chainofimages._core.errors import ChainOfImagesError, LimitError
from chainofimages._core.types import Canvas, Reply, Usage
from chainofimages._svg.scan import MARKER_PATTERN
from chainofimages._tasks import course_of
from chainofimages.symllm._model import Model
from chainofimages.symllm._packing import Cache, Packer

_MATCH, _COPY = (
    3,
    8,
)  # with no better draft: after the last 3 tokens, guess the 8 that once followed
_MOST_DRAFTED = 96


class Decoder:
    """Shared by all runs. What belongs to one question lives in its `_Writer`."""

    def __init__(self, model: Model, *, speculative: bool, max_new_tokens: int) -> None:
        if not model.config.quantize:
            model.lm = model.lm.merge_and_unload()
        self.model, self.speculative, self.max_new_tokens = model, speculative, max_new_tokens
        self.packer = Packer(model.lm.get_base_model() if model.config.quantize else model.lm)
        self.course = course_of(model.config.task) if model.config.task else None

    @torch.inference_mode()
    def draw(self, canvas: Canvas) -> Iterator[str | Reply]:
        writer, config = _Writer(self, canvas.question), self.model.config
        if canvas.images:
            yield Reply("", warnings=("SyMLLM does not look at the question's own images.",))
        yield config.prefix
        while (yield from writer.write()):
            if self.model.encoder:
                blank = Image.new("RGB", (config.size, config.size), "white")
                writer.look(canvas.steps[-1].image if canvas.steps else blank)
        review = self.course and self.course.review
        yield Reply("", warnings=review(canvas.question, writer.text) if review else ())


class _Writer:
    def __init__(self, decoder: Decoder, question: str) -> None:
        self.text = ""
        self._decoder, self._model, self._question = decoder, decoder.model, question
        self._history = self._model.prompt(question)
        self._read, self._written = len(self._history), 0
        if self._read >= self._model.context:
            raise ChainOfImagesError(
                f"The question is too long: it takes {self._read} tokens, and the model's context "
                f"holds {self._model.context}."
            )
        self._cache = Cache()
        self._unread = self._model.embed(self._history)  # what the next pass adds to the cache

    def look(self, image: Image.Image) -> None:
        seen = self._model.see(image).to(self._unread.dtype)
        self._unread = torch.cat([self._unread, seen])
        self._read += len(seen)

    def write(self) -> Generator[str | Reply, None, bool]:
        """Write up to the next marker, and return True, or up to the end, and return False."""
        model, ids = self._model, list[int]()
        while True:
            room = model.context - self._cache.length - len(self._unread)
            if room < 0:
                raise LimitError(
                    f"The question is too long: its drawing fills the model's context of "
                    f"{model.context} tokens."
                )
            if self._written >= self._decoder.max_new_tokens:
                raise LimitError(
                    f"The model wrote max_new_tokens={self._written} and did not finish."
                )
            draft = self._draft(ids)[
                : min(room, _MOST_DRAFTED, self._decoder.max_new_tokens - self._written - 1)
            ]
            row = torch.cat([self._unread, model.embed(draft)])
            predicted = self._decoder.packer.predict(self._cache, row, len(draft) + 1)
            for taken, token in enumerate(predicted):
                ended = token == model.tokenizer.eos_token_id
                ids += [] if ended else [token]
                self._history.append(token)
                # A marker ends in ">", so most tokens need no search.
                marked = ">" in model.text([token]) and bool(
                    MARKER_PATTERN.search(model.text(ids[-64:]))
                )
                if ended or marked or draft[taken : taken + 1] != [token]:
                    break
            self._written += taken + 1
            self._cache.length -= len(draft) - taken
            self._unread = model.embed([token])
            text = model.text(ids) if ended or marked else ""
            self.text += text
            # Yielding after every pass lets the loop check its limits.
            yield Reply(text, usage=Usage(input_tokens=self._read, output_tokens=taken + 1))
            self._read = 0
            if ended or marked:
                return not ended

    def _draft(self, ids: list[int]) -> list[int]:
        if not self._decoder.speculative:
            return []
        if (course := self._decoder.course) and course.draft:
            guess = self._model.tokens(
                course.draft(self._question, self.text + self._model.text(ids))
            )
            if guess and guess[: len(ids)] == ids:
                return guess[len(ids) :]
        history, tail = self._history, self._history[-_MATCH:]
        for end in range(len(history) - 1, _MATCH - 1, -1):
            if history[end - _MATCH : end] == tail:
                return history[end : end + _COPY]
        return []
