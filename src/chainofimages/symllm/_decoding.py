"""Greedy decoding, with pictures joining the sequence and drafts verified many tokens a pass."""

from collections.abc import Generator, Iterator, Sequence

import torch
from PIL import Image

from chainofimages import (
    Canvas,
    ChainOfImagesError,
    Conclusion,
    Item,
    LimitError,
    Narrated,
    NoAnswer,
    Reply,
    Usage,
)
from chainofimages._svg.scan import MARKER_PATTERN
from chainofimages.symllm import _memory
from chainofimages.symllm._model import Model
from chainofimages.symllm._packing import KeyValueCache, Packer
from chainofimages.symllm._task import DECLINED

_DECLINED = "The model declined: it was not trained to answer such a question."
_LOST = NoAnswer("The model lost its place in the question.", false_pictures=True)
_OTHER_INPUTS = NoAnswer(
    "SyMLLM reads only the question's text, so it cannot answer one that has images or tables."
)
_OTHER_SIZE = "The model can see only at size={}, at which it was trained, and not at {}."
_MOST_DRAFTED = 96  # tokens in one pass, which bounds what a wrong draft wastes
_LONGEST_MARKER = 64  # tokens


class Decoder:
    """Shared by all runs. What belongs to one question lives in its `_Context`."""

    def __init__(self, model: Model, *, speculative: bool, max_new_tokens: int) -> None:
        lm = model.lm
        if model.config.lora_rank and model.config.quantize:  # Its adapter cannot be merged.
            lm = model.lm.get_base_model()
        elif model.config.lora_rank:
            lm = model.lm = model.lm.merge_and_unload()
        self.model = model
        self.speculative = speculative
        self.max_new_tokens = max_new_tokens
        self.packer = Packer(lm)
        self.task = model.task

    @torch.inference_mode()
    def draw(self, canvas: Canvas) -> Iterator[Item]:
        config = self.model.config
        if self.model.encoder and canvas.size != config.size:
            # With `memory` it draws from what it sees. Otherwise its pictures may serve a VLM.
            yield NoAnswer(_OTHER_SIZE.format(config.size, canvas.size))
            if config.memory:
                return
        write = self._write_by_turns if self.model.config.memory else self._write_whole
        with self.packer.cache() as cache:
            text = yield from write(canvas, _Context(self, canvas.restated, cache))
        if text is None:
            return
        refusal = None
        if self.task and self.task.review:
            refusal = self.task.review(canvas.restated, text)
        if refusal and text != DECLINED:  # A model that declines at once has drawn nothing.
            yield refusal
        elif text.endswith(DECLINED):
            yield NoAnswer((self.task and self.task.declining) or _DECLINED)
        elif canvas.images or canvas.data:  # Its pictures may still serve a VLM that reads those.
            yield _OTHER_INPUTS

    def _write_whole(self, canvas: Canvas, writer: "_Context") -> Generator[Item, None, str | None]:
        """The text and every picture stay in the context. Returns all that was written."""
        restate = self.task and self.task.restate
        writer.tell(restate(canvas.restated) if restate else canvas.restated)
        steps_before = len(canvas.steps)
        text, at_marker = yield from writer.write()
        if text == DECLINED:
            yield Conclusion(text)
            return text
        yield self.model.config.prefix + text
        while at_marker:
            if len(canvas.steps) == steps_before:
                yield NoAnswer("The model asked for a picture before it had drawn anything.")
                return None
            if self.model.encoder:
                writer.look(canvas.steps[-1].image)
            text, at_marker = yield from writer.write()
            yield text
        return writer.text

    def _write_by_turns(
        self, canvas: Canvas, writer: "_Context"
    ) -> Generator[Item, None, str | None]:
        """A turn's context is its cue and the latest pictures. With no encoder, it is the text."""
        config = self.model.config
        drawing = _memory.EditedSvg()
        written = ""
        cues = self.model.cues(canvas.restated)
        steps_before = len(canvas.steps)
        if config.prefix:
            drawing.write(config.prefix)
            yield Narrated(drawing.picture(), config.prefix)
        for number, cue in enumerate(cues, 1):
            if self.model.encoder:
                seen = canvas.steps[max(len(canvas.steps) - config.memory, steps_before) :]
                writer.start_turn(cue, [step.image for step in seen])
            else:
                writer.tell(cue)
            text, at_marker = yield from writer.write()
            written += text
            if text == DECLINED:
                yield Conclusion(text)
                return written
            expects_marker = number < len(cues)
            if at_marker != expects_marker:
                yield Conclusion(text)  # for the transcript
                yield _LOST
                return None
            if not at_marker:
                yield text
            elif failures := drawing.write(text):
                yield Conclusion(text)
                yield NoAnswer(failures[0], false_pictures=True)
                return None
            else:
                yield Narrated(drawing.picture(), text)
        return written


class _Context:
    """One question's context: the text so far, its tokens, and their keys and values."""

    def __init__(self, decoder: Decoder, question: str, cache: KeyValueCache) -> None:
        self._decoder, self._cache = decoder, cache
        self._model = decoder.model
        self._question = question
        self._tokens_read = self._tokens_written = 0
        self._forget()

    def _forget(self) -> None:
        self.text = ""
        self._cache.length = self._cache.both_ways = 0
        self._unread = self._model.embed([])  # what the next pass adds to the cache

    def start_turn(self, cue: str, pictures: Sequence[Image.Image]) -> None:
        """From here on, the context holds only these."""
        self._forget()
        pictures_first = self._model.config.pictures_first
        if not pictures_first:
            self.tell(cue)
        for picture in pictures:
            self.look(picture)
        if pictures_first:
            self._cache.both_ways = len(self._unread)
            self.tell(cue)

    def tell(self, cue: str) -> None:
        ids = self._model.prompt(cue)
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
        self._tokens_read += len(embeddings)

    def write(self) -> Generator[Reply, None, tuple[str, bool]]:
        """Return the text up to the next marker or the end, and whether it was a marker."""
        ids: list[int] = []
        while True:
            new = self._one_pass(ids)
            ids += new
            # Yielding after every pass lets the loop check its limits.
            yield Reply("", usage=Usage(input_tokens=self._tokens_read, output_tokens=len(new)))
            self._tokens_read = 0
            has_ended = ids[-1] == self._model.tokenizer.eos_token_id
            if has_ended or self._ends_in_a_marker(ids):
                text = self._model.text(ids[:-1] if has_ended else ids)
                self.text += text
                return text, not has_ended

    def _one_pass(self, ids: list[int]) -> list[int]:
        """What follows `ids`: as much of a draft as the model agrees with, and one more."""
        room = self._room()
        draft = self._draft(ids)[: min(room, _MOST_DRAFTED)]
        row = torch.cat([self._unread, self._model.embed(draft)])
        new: list[int] = []
        for token in self._decoder.packer.predict(self._cache, row, len(draft) + 1):
            new.append(token)
            if new != draft[: len(new)] or token == self._model.tokenizer.eos_token_id:
                break
            if self._ends_in_a_marker(ids[-_LONGEST_MARKER:] + new):
                break
        self._tokens_written += len(new)
        # The cache forgets the rest of the draft. The last new token is read in the next pass.
        self._cache.length -= len(draft) - (len(new) - 1)
        self._unread = self._model.embed(new[-1:])
        return new

    def _room(self) -> int:
        """How many tokens may be drafted, beside the one that every pass writes."""
        in_context = self._model.context - self._cache.length - len(self._unread)
        if in_context < 0:
            raise LimitError(
                "The question is too long: its drawing fills the model's context of "
                f"{self._model.context} tokens."
            )
        most = self._decoder.max_new_tokens
        if self._tokens_written >= most:
            raise LimitError(f"The model wrote max_new_tokens={most} and did not finish.")
        return min(in_context, most - self._tokens_written - 1)

    def _ends_in_a_marker(self, ids: list[int]) -> bool:
        if ">" not in self._model.text(ids[-1:]):  # Most tokens need no search.
            return False
        return bool(MARKER_PATTERN.search(self._model.text(ids[-_LONGEST_MARKER:])))

    def _draft(self, ids: list[int]) -> list[int]:
        """What the task's parser expects after `ids`, if the model has agreed with it so far."""
        task = self._decoder.task
        if not (self._decoder.speculative and task and task.draft):
            return []
        guess = self._model.tokens(task.draft(self._question, self.text + self._model.text(ids)))
        if guess and guess[: len(ids)] == ids:
            return guess[len(ids) :]
        return []
