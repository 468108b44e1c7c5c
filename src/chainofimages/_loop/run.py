"""One run: lay out the question, let each drawer draw, and get the answer."""

import logging
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from chainofimages._chain.chain import Chain
from chainofimages._conversation import Conversation
from chainofimages._core.errors import ChainOfImagesError, LimitError
from chainofimages._core.sight import Sight
from chainofimages._core.values import Message, Step
from chainofimages._inputs.tables.description import in_words
from chainofimages._loop.answering import Answering
from chainofimages._loop.drawing import Drawing
from chainofimages._loop.outcome import Outcome
from chainofimages._loop.question import Question
from chainofimages._loop.typed import AnswerType
from chainofimages._messages import attachment_parts, picture_parts, reading_turn
from chainofimages._protocols import Canvas, Conclusion, Earlier, SymbolicDrawer, VLMLike
from chainofimages._runtime import scope, telemetry
from chainofimages._sketchpad.board import Board
from chainofimages._sketchpad.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Who draws, who answers, and what they are told."""

    drawers: Sequence[SymbolicDrawer]
    reader: VLMLike | None
    instructions: str | None
    max_tokens: int | None
    cue: str
    keep_pictures: int | None
    sight: Sight  # the VLM's own


class _LiveSteps(Sequence[Step]):
    """A board's steps, read-only and always up to date."""

    def __init__(self, board: Board) -> None:
        self._contents = board.contents

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        steps = self._contents.steps
        return [steps[each] for each in chosen] if isinstance(chosen, range) else steps[chosen]

    def __len__(self) -> int:
        return len(self._contents.steps)


class Run:
    """The state of one question. Nothing is shared between runs but the backends."""

    def __init__(self, roles: Roles, settings: Settings, asked: Question) -> None:
        self.scope = scope.Scope(
            settings.timeout, max_tokens=roles.max_tokens, sight=settings.sight
        )
        self._roles, self._settings, self._asked = roles, settings, asked
        self._board = Board(settings)
        self._board.contents.sight = settings.sight or roles.sight
        self._outcome = Outcome()
        self._earlier = Earlier()
        self._history: tuple[Message, ...] = ()

    def events(self) -> Generator[Step | Chain, None, None]:
        """Yield each step as it is made, and last the chain."""
        with self.scope.entered(), telemetry.span("chainofimages.run", logging.INFO):
            try:
                yield from self._draw_and_answer()
            except ChainOfImagesError as error:
                if error.reply:
                    self._outcome.count(error.reply)
                    self._outcome.reply = error.reply.text
                error.partial = self._chain()
                raise
            finally:
                usage = self._outcome.usage
                telemetry.note({"chainofimages.pictures": len(self._new_steps())})
                if not usage.unreported_calls:
                    telemetry.note_tokens(usage.input_tokens, usage.output_tokens)
        yield self._chain()

    def _draw_and_answer(self) -> Iterator[Step]:
        asked = self._asked
        roles = self._roles
        max_chars = self._settings.max_chars
        asked.check(max_chars)
        self._history = asked.earlier_turns(roles.instructions, max_chars)
        self._earlier = asked.lay_on(self._board)
        answer_type = None if asked.answer_type is None else AnswerType(asked.answer_type)

        for number, drawer in enumerate(roles.drawers, 1):
            for_a_reader = roles.reader is not None or number < len(roles.drawers)
            drawing = Drawing(self._board, self._outcome, for_a_reader=for_a_reader)
            yield from drawing.steps(drawer, self._canvas())
            if drawing.withheld and drawing.withheld.false_pictures:
                return

        answering = Answering(self._outcome, answer_type)
        conclusion = drawing.conclusion
        has_answered = conclusion.vlm is roles.reader and not drawing.withheld
        if roles.reader is not None and not has_answered:
            self._ask_the_reader(answering, roles.reader)
        elif not drawing.withheld:
            self._accept(answering, conclusion)

    def _ask_the_reader(self, answering: Answering, reader: VLMLike) -> None:
        roles = self._roles
        canvas = self._canvas()
        prompt = self._describe_tables(canvas)
        if len(prompt) > self._settings.max_chars:
            raise LimitError(
                f"The question's tables, as text, pass max_chars={self._settings.max_chars}."
            )
        attachments = attachment_parts(canvas.images, self._earlier.images)
        pictures = picture_parts(canvas.steps, self._earlier.steps, roles.keep_pictures)
        conversation = Conversation(reader, canvas, keep_pictures=roles.keep_pictures)
        answering.ask(conversation, reading_turn(prompt, attachments, pictures, roles.cue))

    def _accept(self, answering: Answering, conclusion: Conclusion) -> None:
        canvas = self._canvas()
        conversation = None
        self._outcome.messages = conclusion.messages
        if conclusion.vlm is None:
            self._describe_tables(canvas)  # for `Chain.to_messages`
        else:
            conversation = Conversation(conclusion.vlm, canvas, messages=conclusion.messages)
        answering.accept(conclusion.text, conversation)

    def _describe_tables(self, canvas: Canvas) -> str:
        """The question, after its tables. A drawer's own `Restatement` has dealt with those."""
        if canvas.new_data and self._outcome.prompt is None:
            is_charted = any(step.language for step in self._new_steps())
            is_read = self._roles.reader is not None
            tables = in_words(canvas.new_data, whole=not is_charted, or_start=not is_read)
            self._outcome.prompt = tables + canvas.question
        return self._outcome.prompt or canvas.question

    def _canvas(self) -> Canvas:
        settings, contents = self._settings, self._board.contents
        return Canvas(
            self._asked.question,
            images=tuple(contents.images.values()),
            steps=_LiveSteps(self._board),
            can_imagine=settings.imaginer is not None,
            size=settings.size,
            data=MappingProxyType(contents.data),
            languages=tuple(settings.languages),
            instructions=self._roles.instructions,
            history=self._history,
            answer_type=self._asked.answer_type,
            max_tokens=self._roles.max_tokens,
            context=self._asked.context,
            rasterizer=settings.rasterizer,
            sight=settings.sight,
            prompt=self._outcome.prompt,
            earlier=self._earlier,
            documents=tuple(contents.documents.values()),
        )

    def _new_steps(self) -> tuple[Step, ...]:
        return tuple(self._board.contents.steps.values())[self._earlier.steps :]

    def _chain(self) -> Chain:
        outcome = self._outcome
        contents = self._board.contents
        question = self._asked.question
        warnings = list(outcome.warnings)
        if self.scope.max_tokens and self.scope.tokens > self.scope.max_tokens:
            warnings.append(f"The run used more than max_tokens={self.scope.max_tokens}.")
        return Chain(
            question=question if isinstance(question, str) else "",
            images=tuple(contents.images.values()),
            steps=self._new_steps(),
            answer=outcome.answer,
            reply=outcome.reply or None,
            warnings=tuple(dict.fromkeys(warnings)),
            usage=outcome.usage,
            timings=outcome.timings | {"total": time.monotonic() - self.scope.started},
            value=outcome.value,
            prompt=outcome.prompt,
            messages=tuple(outcome.messages),
            data=contents.data,
            files=tuple(document.file for document in contents.documents.values()),
            earlier_steps=tuple(contents.steps.values())[: self._earlier.steps],
        )
