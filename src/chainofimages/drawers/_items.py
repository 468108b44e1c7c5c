"""What the bundled drawers tell the loop beyond the protocol. Each passes as a plain `Reply`."""

from dataclasses import dataclass

from chainofimages._core.values import CloseUp, Edit, Reply
from chainofimages._protocols import Figure
from chainofimages._svg.scan import Picture
from chainofimages.drawers._conversation import Conversation


@dataclass(frozen=True, kw_only=True)
class Request(Reply):
    """One picture to make, with the `text` that its step keeps. That text is not scanned."""

    item: Picture | Figure | Edit | CloseUp


@dataclass(frozen=True, kw_only=True)
class Conclusion(Reply):
    """A model's last reply, word for word, and the conversation in which to ask it more."""

    conversation: Conversation


@dataclass(frozen=True, kw_only=True)
class Restated(Reply):
    """The question as the reader is to get it, with its tables."""

    prompt: str
