"""Keep keys out of errors, replies, reprs and logs, however a server spells them back."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

_SECRET_NAME = re.compile(
    r"(?i)(?:key|token|secret|password|credentials?|authorization|sig|signature|^code|^auth)$"
)
_SHORTEST = 8  # Shorter ones are placeholders, such as "ollama".


def is_secret_name(name: object) -> bool:
    return bool(_SECRET_NAME.search(str(name)))


def secrets_in(fields: Any, named: bool = False) -> Iterator[str]:
    """The text under any name that suggests a secret, at any depth."""
    if isinstance(fields, Mapping):
        for name, value in fields.items():
            yield from secrets_in(value, named or is_secret_name(name))
    elif isinstance(fields, list | tuple):
        for value in fields:
            yield from secrets_in(value, named)
    elif named and isinstance(fields, str):
        yield fields.removeprefix("Bearer ")


class Secrets:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._all = sorted({s for s in secrets if len(s) >= _SHORTEST}, key=len, reverse=True)

    def out_of_error(self, text: str) -> str:
        return _without(self._all, text)

    def out_of_reply(self, text: str) -> str:
        """A model may well write "anything" or "not-needed", so only a real key is taken out."""
        real = [s for s in self._all if len(s) >= 24 or (len(s) >= 12 and re.search(r"\d", s))]
        return _without(real, text)

    def out_of_logs(self) -> None:
        """httpx logs each request's URL, query and all."""
        for name in ("httpx", "httpx2"):
            logger = logging.getLogger(name)
            if not any(isinstance(f, Secrets) and f._all == self._all for f in logger.filters):
                logger.addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg = self.out_of_error(record.getMessage())
        record.args = None
        return True


def _without(secrets: list[str], text: str) -> str:
    for secret in secrets:
        # Each character may be escaped as in JSON, more than once, or as in a URL.
        forms = (
            rf"(?:\\{{0,8}}{re.escape(c)}|\\{{1,8}}u(?i:{ord(c):04x})|%(?i:{ord(c):02x}))"
            for c in secret
        )
        text = re.sub("".join(forms), "[key]", text)
    return text
