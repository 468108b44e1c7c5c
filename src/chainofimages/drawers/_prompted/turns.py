"""Read one turn of a prompted model: what it asks to see, or why it is not yet an answer."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from chainofimages import Canvas, Request
from chainofimages._core.replies.answers import is_marked, label_in, split_thoughts
from chainofimages._core.replies.fences import fences_in
from chainofimages._engine.operations import OPERATIONS, Operation, ReplyText
from chainofimages.drawers._prompted import plans

_DRAWING_AS_THE_ANSWER = re.compile(r"[*_\s]*+(?:```|<svg)")


class Asked(NamedTuple):
    operation: Operation[Any]
    read: Callable[[Canvas], Request]
    text: str  # the request as it was written, with the words that lead up to it


class TurnReading(NamedTuple):
    requests: list[Asked]
    advice: list[str]  # on whatever could not be taken as a request, or as an answer
    may_be_a_plan: bool = False  # It asks for nothing, but seems to announce more work.


def read_turn(reply: str, question: str, canvas: Canvas) -> TurnReading:
    """A reading with no requests and no advice is of a finished answer."""
    thoughts, said = split_thoughts(reply)
    label = label_in(said)
    marked = is_marked(said)
    if label and marked and _DRAWING_AS_THE_ANSWER.match(said, label.end()):
        said = said[: label.start()]
    turn = ReplyText(said, list(fences_in(said)), question)
    found = [
        (each, operation) for operation in OPERATIONS for each in operation.find_in(turn, canvas)
    ]
    requests = list[Asked]()
    unread = list[str]()
    position = 0
    for written, operation in sorted(found, key=lambda entry: entry[0].start):
        if written.start >= position:  # Else it is part of the request before it.
            requests.append(Asked(operation, written.read, said[position : written.end]))
            unread.append(said[position : written.start])
            position = written.end
    rest = said[position:]
    if requests:
        requests[0] = requests[0]._replace(text=thoughts + requests[0].text)
        requests[-1] = requests[-1]._replace(text=requests[-1].text + rest)
    if marked:
        return TurnReading(requests, [])
    if not said:
        return TurnReading([], ["Your reply was empty."])
    leftover = "\n".join([*unread, rest]).replace("<tool_call>", "", len(requests))
    advice = [line for operation in OPERATIONS if (line := operation.advise(leftover, canvas))]
    return TurnReading(requests, advice, not requests and not advice and plans.ends_in_a_plan(said))
