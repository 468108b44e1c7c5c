"""Greedy decoding, with pictures joining the sequence and drafts verified many tokens a pass."""

from collections.abc import Generator, Iterator

import torch
from PIL import Image

from chainofimages._core.errors import ChainOfImagesError, LimitError
from chainofimages._core.values import Declined, Reply, Usage
from chainofimages._protocols import Canvas
from chainofimages._svg.scan import MARKER_PATTERN
from chainofimages._tasks import transcript_task
from chainofimages._tasks.transcripts import DECLINED
from chainofimages.drawers._items import Request
from chainofimages.symllm import _memory
from chainofimages.symllm._model import Model
from chainofimages.symllm._packing import Cache, Packer

_DECLINED = "The model declined: it was not trained to answer such a question."
_MATCH, _COPY = 3, 8  # With no better draft, guess the 8 tokens that once followed the last 3.
_MOST_DRAFTED = 96


class Decoder:
    """Shared by all runs. What belongs to one question lives in its `_Writer`."""

    def __init__(self, model: Model, *, speculative: bool, max_new_tokens: int) -> None:
        adapted = model.config.lora_rank and model.config.quantize
        if model.config.lora_rank and not adapted:
            model.lm = model.lm.merge_and_unload()
        self.model, self.speculative, self.max_new_tokens = model, speculative, max_new_tokens
        self.packer = Packer(model.lm.get_base_model() if adapted else model.lm)
        self.course = transcript_task(model.config.task) if model.config.task else None

    @torch.inference_mode()
    def draw(self, canvas: Canvas) -> Iterator[str | Reply]:
        if canvas.images:
            yield Reply("", warnings=("SyMLLM does not look at the question's own images.",))
        text = yield from (self._by_turns if self.model.config.memory else self._whole)(canvas)
        if text == DECLINED:
            yield Reply("", warnings=(Declined(_DECLINED),))
        elif self.course and self.course.review:
            yield Reply("", warnings=self.course.review(canvas.question, text))

    def _whole(self, canvas: Canvas) -> Generator[str | Reply, None, str]:
        """The text and every picture stay in the context."""
        writer, config = _Writer(self, canvas.question), self.model.config
        text, marked = yield from writer.write()
        if text == DECLINED:
            return text
        yield config.prefix + text
        while marked:
            if self.model.encoder:
                blank = Image.new("RGB", (config.size, config.size), "white")
                writer.look(canvas.steps[-1].image if canvas.steps else blank)
            text, marked = yield from writer.write()
            yield text
        return writer.text

    def _by_turns(self, canvas: Canvas) -> Generator[str | Reply, None, str]:
        """A turn's context is its cue and the latest pictures. With no encoder, it is the text."""
        config, sheet, written = self.model.config, _memory.Sheet(), list[str]()
        cues = (self.course.cues if self.course else None) or _memory.lines
        first, *later = cues(canvas.question)
        writer = _Writer(self, first)
        if config.prefix:
            yield Request(config.prefix, item=sheet.write(config.prefix))
        for cue in [*later, None]:
            if self.model.encoder:
                for step in canvas.steps[-config.memory :]:
                    writer.look(step.image)
            text, marked = yield from writer.write()
            written.append(text)
            if marked:
                yield Request(text, item=sheet.write(text))
            if not marked or cue is None:
                break
            writer.tell(cue, forget=bool(self.model.encoder))
        if text == DECLINED:
            return text
        if marked or cue is not None:
            yield Reply("", warnings=("The model lost its place in the question.",))
        else:
            yield text
        return "".join(written)


class _Writer:
    def __init__(self, decoder: Decoder, question: str) -> None:
        self._decoder, self._model, self._question = decoder, decoder.model, question
        self._read = self._written = 0
        self.tell(question, forget=True)

    def tell(self, cue: str, *, forget: bool) -> None:
        if forget:
            self.text, self._history, self._cache = "", list[int](), Cache()
            self._unread = self._model.embed([])  # what the next pass adds to the cache
        self._history += (ids := self._model.prompt(cue))
        if len(ids) >= self._model.context:
            raise ChainOfImagesError(
                f"The question is too long: it takes {len(ids)} tokens, and the model's context "
                f"holds {self._model.context}."
            )
        self._add(self._model.embed(ids))

    def look(self, image: Image.Image) -> None:
        self._add(self._model.see(image))

    def _add(self, embeddings: torch.Tensor) -> None:
        self._unread = torch.cat([self._unread, embeddings.to(self._unread.dtype)])
        self._read += len(embeddings)

    def write(self) -> Generator[Reply, None, tuple[str, bool]]:
        """Return the text up to the next marker or the end, and whether it was a marker."""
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
            # Yielding after every pass lets the loop check its limits.
            yield Reply("", usage=Usage(input_tokens=self._read, output_tokens=taken + 1))
            self._read = 0
            if ended or marked:
                self.text += (text := model.text(ids))
                return text, not ended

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
