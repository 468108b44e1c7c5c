"""Which of a conversation's pictures are sent, and at what size."""

from collections.abc import Sequence
from dataclasses import replace

from chainofimages._core.errors import LimitError
from chainofimages._core.messages import as_seen
from chainofimages._core.sight import Sight
from chainofimages._core.values import Message

_PartIndex = tuple[int, int]  # of a picture: its message, and its part


def check_max_images(most: int | None) -> int | None:
    if most is not None and most < 1:
        raise ValueError(f"max_images must be at least 1, not {most}.")
    return most


def as_sent(
    messages: Sequence[Message],
    sight: Sight,
    max_images: int | None = None,
    host_limit: int | None = None,
) -> tuple[list[Message], tuple[str, ...]]:
    """The messages, and a warning if any picture was left out.

    The last turn's chief picture stays, then the user's own images, and then the rest. Only
    the user's `max_images` may drop one of their own.
    """
    places = [
        (n, i)
        for n, turn in enumerate(messages)
        for i, part in enumerate(turn.parts)
        if not isinstance(part, str)
    ]
    most = max_images or host_limit
    warnings = tuple[str, ...]()
    if most is not None and len(places) > most:
        made = [(n, i) for n, turn in enumerate(messages) for i in turn.made]
        own = [place for place in places if place not in made]
        chief = made[-1:] if made and made[-1][0] == places[-1][0] else []
        dropped = set([*made[: len(made) - len(chief)], *own, *chief][:-most])
        if max_images is None and dropped.intersection(own):
            raise LimitError(
                f"The question needs {len(own) + len(chief)} images, and this server takes "
                f"{most} in one request. Send fewer, or set max_images to let some be left out."
            )
        messages = [_without(turn, n, dropped) for n, turn in enumerate(messages)]
        warnings = (f"The model saw only {most} of {len(places)} pictures.",)
    return [as_seen(message, sight) for message in messages], warnings


def _without(message: Message, number: int, dropped: set[_PartIndex]) -> Message:
    parts = ["(left out)" if (number, i) in dropped else p for i, p in enumerate(message.parts)]
    return replace(message, content=parts)
