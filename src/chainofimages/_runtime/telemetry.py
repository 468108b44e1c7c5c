"""Log lines and OpenTelemetry spans. They hold counts, names and times, and never any text."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

Attributes = dict[str, str | int | float]

LOG = logging.getLogger("chainofimages")
LOG.addHandler(logging.NullHandler())
_NOTES: ContextVar[Attributes] = ContextVar("chainofimages.notes")


@contextmanager
def span(name: str, level: int = logging.DEBUG) -> Iterator[None]:
    """Time the block. An application that traces has imported OpenTelemetry; no other pays."""
    notes: Attributes = {}
    started = time.monotonic()
    outer = _NOTES.get({})
    trace = sys.modules.get("opentelemetry.trace")
    with ExitStack() as stack:
        current = trace and stack.enter_context(
            # An error's message may quote a prompt, so only its type is recorded.
            trace.get_tracer("chainofimages").start_as_current_span(
                name, record_exception=False, set_status_on_exception=False
            )
        )
        _NOTES.set(notes)
        try:
            yield
        except Exception as error:
            notes["error.type"] = type(error).__name__
            if trace and current:
                current.set_status(trace.StatusCode.ERROR)
            raise
        finally:
            _NOTES.set(outer)
            if current:
                current.set_attributes(notes)
            LOG.log(level, "%s took %.3f s: %s", name, time.monotonic() - started, notes)


def note(attributes: Attributes) -> None:
    """Add to the innermost span, if there is one."""
    _NOTES.get({}).update(attributes)


def note_tokens(read: int, written: int) -> None:
    note({"gen_ai.usage.input_tokens": read, "gen_ai.usage.output_tokens": written})
