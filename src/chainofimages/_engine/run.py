"""One run: lay out the question, let each drawer draw, get the answer, and hand on its events."""

import asyncio
import contextvars
import logging
import queue
import time
import weakref
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from chainofimages._core import scope
from chainofimages._core.chain import Chain
from chainofimages._core.errors import ChainOfImagesError, LimitError
from chainofimages._core.messages import best_come_first, reading_turn
from chainofimages._core.protocols import Conclusion, VLMLike
from chainofimages._core.replies.answers import split_thoughts
from chainofimages._core.values import Message, Step, Text
from chainofimages._engine.answering import Answering, AnswerType, Outcome
from chainofimages._engine.arguments import RunArguments, unseen_turns
from chainofimages._engine.canvas import Canvas
from chainofimages._engine.conversation import Conversation, Ledger, Retraction, opening_turns
from chainofimages._engine.loop import DrawerLoop
from chainofimages._engine.workspace import Workspace
from chainofimages._runtime import telemetry, threads
from chainofimages._runtime.backends import blaming, sight_of
from chainofimages._tables.given import in_words

if TYPE_CHECKING:
    from chainofimages._engine.system import ChainOfImages

Event: TypeAlias = Text | Step | Chain
_CLOSE_SECONDS = 2  # how long a cancelled async call waits for a busy backend to hand over
_GATES: weakref.WeakValueDictionary[int, asyncio.Lock] = weakref.WeakValueDictionary()


class Run:
    """One question's workspace, ledger and outcome. Runs share nothing but the backends."""

    def __init__(self, system: "ChainOfImages", asked: RunArguments, *, text: bool = False) -> None:
        self.scope = scope.Scope(system.timeout)
        self._system, self._asked, self._yields_text = system, asked, text
        self._chat = system.chat or getattr(system.drawers[-1], "chat", False) is True
        states_a_size = any(isinstance(getattr(x, "size", None), int) for x in system.drawers)
        self._workspace = Workspace(system, as_trained=states_a_size)
        self._ledger = Ledger(system.max_tokens)
        self._outcome = Outcome()
        self._history: tuple[Message, ...] = ()
        # With no drawer and no imaginer, the system's VLM draws, and so answers as the drawer.
        self._vlm = system.vlm if system.drawer or system.imaginer is not None else None

    def events(self) -> Generator[Event, None, None]:
        """Yield each step as it is made, the text between them if asked to, and last the chain."""
        with self.scope.entered(), telemetry.span("chainofimages.run", logging.INFO):
            try:
                self._lay_out_the_question()
                with closing(self._draw_and_answer()) as events:
                    yield from filter(self._record, events)
            except ChainOfImagesError as error:
                if error.reply:
                    self._ledger.count(error.reply)
                    self._outcome.reply = error.reply.text
                error.partial = self._chain()
                raise
            finally:
                usage = self._ledger.usage
                telemetry.note({"chainofimages.pictures": len(self._new_steps())})
                if not usage.unreported_calls:
                    telemetry.note_tokens(usage.input_tokens, usage.output_tokens)
        yield self._chain()

    def _record(self, event: Step | Text) -> bool:
        """Keep what a reader sees, and say whether the caller wants this event."""
        if isinstance(event, Step):
            self._outcome.said.append("")
            return True
        if isinstance(event, Retraction):
            self._outcome.said[-1] = self._outcome.said[-1].replace(event.thought, "", 1)
        self._outcome.said[-1] += event.text
        if len(self._outcome.said[-1]) > self._system.max_chars:
            raise LimitError(f"The reply passed max_chars={self._system.max_chars}.")
        return self._yields_text and bool(event.text)

    def _lay_out_the_question(self) -> None:
        """The history comes first, so that it is kept even if the question is refused."""
        asked, system = self._asked, self._system
        self._history = asked.earlier_turns(
            system.instructions, system.max_chars, lambda url: self._workspace.opened(url).overview
        )
        if isinstance(asked.history, Chain):
            self._workspace.restore(asked.history, new_tables=asked.data or ())
        asked.check(system.max_chars)
        with blaming("question's images and tables"):
            self._workspace.attach(asked.images, asked.data, asked.question)

    def _draw_and_answer(self) -> Generator[Step | Text, None, None]:
        asked, drawers = self._asked, self._system.drawers
        answer_type = (
            None if asked.answer_type is None else AnswerType(asked.answer_type, chat=self._chat)
        )
        conclusion: Conclusion | None = Conclusion("")  # `None` once it is withheld
        steps_at_conclusion = 0
        for number, drawer in enumerate(drawers, 1):
            for_a_vlm = self._vlm is not None or number < len(drawers)
            speaks = number == len(drawers) and self._vlm in (None, getattr(drawer, "vlm", None))
            canvas = self._canvas(speaks=speaks)
            canvas.answer_request = answer_type.request if answer_type and speaks else ""
            loop = DrawerLoop(
                canvas, self._workspace, self._outcome, for_a_vlm=for_a_vlm, speaks=speaks
            )
            yield from loop.steps(drawer)
            self._outcome.messages = loop.conclusion.messages or self._outcome.messages
            if loop.withheld and loop.withheld.false_pictures:
                return
            if loop.withheld:
                conclusion = None
            elif loop.conclusion.text:  # A drawer with no last word leaves the earlier one's.
                conclusion, steps_at_conclusion = loop.conclusion, len(self._workspace.steps)
        answering = Answering(self._outcome, self._ledger, answer_type, self._chat)
        has_seen_all = steps_at_conclusion == len(self._workspace.steps)
        has_answered = conclusion and conclusion.vlm == self._vlm and has_seen_all
        if self._vlm is not None and not has_answered:
            yield from self._ask(answering, self._vlm)
        elif conclusion:
            if not loop.has_spoken:
                yield Text(split_thoughts(conclusion.text)[1])
            yield from self._accept(answering, conclusion)

    def _ask(self, answering: Answering, vlm: VLMLike) -> Iterator[Text]:
        system, canvas = self._system, self._canvas(speaks=True)
        prompt = self._describe_tables(canvas)
        if len(prompt) > system.max_chars:
            raise LimitError(f"The question's tables, as text, pass max_chars={system.max_chars}.")
        steps, most = self._new_steps(), system.keep_pictures
        if most:
            steps = steps[:most] if best_come_first(steps) else steps[-most:]
        conversation = Conversation(vlm, canvas, keep_pictures=system.keep_pictures)
        parts = reading_turn(prompt, canvas.images, steps, system.cue, canvas.earlier.images)
        yield from answering.ask(conversation, parts)

    def _accept(self, answering: Answering, conclusion: Conclusion) -> Iterator[Text]:
        canvas = self._canvas(speaks=True)
        conversation = None
        self._outcome.messages = conclusion.messages
        if conclusion.vlm is None:
            self._describe_tables(canvas)  # for `Chain.to_messages`
        else:
            conversation = Conversation(conclusion.vlm, canvas, messages=conclusion.messages)
        yield from answering.accept(conclusion.text, conversation)

    def _describe_tables(self, canvas: Canvas) -> str:
        """The question, after its tables. A drawer's own `Restatement` has dealt with those."""
        if canvas.new_data and self._outcome.prompt is None:
            is_charted = any(step.language for step in self._new_steps())
            tables = in_words(canvas.new_data, whole=not is_charted, or_start=self._vlm is None)
            self._outcome.prompt = tables + canvas.question
        return self._prompt() or canvas.question

    def _prompt(self) -> str | None:
        outcome = self._outcome
        if not outcome.notes:
            return outcome.prompt
        return "\n".join([*outcome.notes, outcome.prompt or self._asked.question])

    def _canvas(self, *, speaks: bool = False) -> Canvas:
        canvas = Canvas(
            self._asked.question,
            self._workspace,
            instructions=self._system.instructions,
            history=self._history,
            answer_type=self._asked.answer_type,
            context=self._asked.context,
        )
        canvas.prompt, canvas.ledger = self._outcome.prompt, self._ledger
        canvas.chat, canvas.is_streamed = self._chat, speaks and self._yields_text
        canvas.notes = tuple(self._outcome.notes)
        return canvas.seen_with(self._system.sight or sight_of(self._system.vlm))

    def _new_steps(self) -> tuple[Step, ...]:
        return tuple(self._workspace.steps.values())[self._workspace.earlier.steps :]

    def _chain(self) -> Chain:
        outcome, canvas = self._outcome, self._canvas()
        warnings = list(self._ledger.warnings)
        if self._ledger.left < 0:
            warnings.append(f"The run used more than max_tokens={self._ledger.max_tokens}.")
        chain = Chain(
            question=canvas.question if isinstance(canvas.question, str) else "",
            images=canvas.images,
            steps=self._new_steps(),
            answer=outcome.answer,
            reply=outcome.reply or None,
            warnings=tuple(dict.fromkeys(warnings)),
            usage=self._ledger.usage,
            timings=outcome.timings | {"total": time.monotonic() - self.scope.started},
            value=outcome.value,
            prompt=self._prompt(),
            messages=tuple(outcome.messages),
            said=tuple(outcome.said),
            history=opening_turns(canvas),
            earlier_images=canvas.earlier.images,
            transcript="".join(outcome.transcript),
            data=dict(canvas.data),
            files=tuple(document.file for document in canvas.documents),
            recognised=tuple(dict(document.recognised) for document in canvas.documents),
            earlier_steps=tuple(canvas.steps[: canvas.earlier.steps]),
        )
        if self._history and not chain.messages:  # No model replied, and the conversation goes on.
            unseen = unseen_turns(chain, chain.steps, canvas.earlier.images)
            return replace(chain, messages=(*self._history, *unseen))
        return chain


def isolated(run: Run) -> Generator[Event, None, None]:
    """The events, with the run's deadline and span kept from the caller's code between them."""
    events = run.events()
    context = contextvars.copy_context()
    try:
        while event := context.run(next, events, None):
            yield event
    finally:
        context.run(events.close)


async def on_a_thread(run: Run) -> AsyncGenerator[Event, None]:
    loop = run.scope.loop = asyncio.get_running_loop()
    events = run.events()
    calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()

    def serve() -> None:
        for call, future in iter(calls.get, None):
            threads.settle(future, call)

    def submit(call: Callable[[], Any]) -> asyncio.Future[Any]:
        calls.put((call, future := Future[Any]()))
        return asyncio.wrap_future(future)

    is_serving = False
    try:
        # Starting a thread blocks for a moment. Hundreds in one turn of the loop would stall it.
        async with _GATES.setdefault(id(loop), asyncio.Lock()):
            threads.start(serve)
            is_serving = True
            await asyncio.sleep(0)
        while event := await submit(lambda: next(events, None)):
            yield event
    finally:
        run.scope.cancelled.set()
        closed = submit(events.close)
        calls.put(None)
        await asyncio.wait([closed], timeout=_CLOSE_SECONDS if is_serving else 0)
