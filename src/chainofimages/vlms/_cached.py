"""A VLM whose replies are kept on disk."""

import hashlib
from collections.abc import Sequence

from PIL.Image import Image

from chainofimages._core.chain import Chain
from chainofimages._core.pixels.images import on_white
from chainofimages._core.protocols import VLMLike
from chainofimages._core.values import Message, Reply, StrPath
from chainofimages._runtime.backends import check_backend, reply_of, sight_of
from chainofimages._runtime.cache import Cache


class CachedVLM:
    """Asks `vlm` each conversation once, and replays it from `folder` after that.

    Entries are filed under the VLM's repr, which shows its settings, or else under `name`.
    """

    def __init__(self, vlm: VLMLike, folder: StrPath, *, name: str | None = None) -> None:
        check_backend(vlm, "vlm")
        self._vlm = vlm
        self._cache = Cache(vlm, folder, name)
        self.sight = sight_of(vlm)
        """That of `vlm`."""

    def chat(self, messages: Sequence[Message], /) -> Reply:
        """Return the reply, with the usage that it had when it was first made."""

        def make() -> Chain:
            reply = reply_of(self._vlm, messages)
            return Chain(
                question=self._cache.name,
                reply=reply.text,
                usage=reply.usage,
                warnings=reply.warnings,
            )

        request = [[message.role, *map(_fingerprint, message.parts)] for message in messages]
        entry = self._cache.fetch(request, make)
        return Reply(entry.reply or "", usage=entry.usage, warnings=entry.warnings)

    def __repr__(self) -> str:
        return f"CachedVLM({self._cache.name})"


def _fingerprint(part: str | Image) -> object:
    if isinstance(part, str):
        return part
    return [part.size, hashlib.sha256(on_white(part).tobytes()).hexdigest()]
