"""Which key a server gets, and how keys stay out of errors, replies, reprs and logs.

A key that the caller passes goes wherever they say. One from the environment goes only to its own
service over HTTPS, to this machine, or to the server that the environment names for it.
"""

import ipaddress
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import httpx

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


@dataclass(frozen=True)
class Key:
    value: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    advice: str  # for a server that answers 401


@dataclass(frozen=True)
class Provider:
    variable: str
    header: str
    domains: tuple[str, ...]
    url_variables: tuple[str, ...]
    other_headers: tuple[tuple[str, str], ...] = ()  # each with the variable that fills it

    header_lines: str = ""  # a variable with more headers, one "name: value" a line

    def owns(self, url: httpx.URL) -> bool:
        return any(f".{url.host}".endswith(f".{domain}") for domain in self.domains)

    def key_for(self, url: httpx.URL, given: str | None) -> Key:
        is_trusted = self._trusts(url)
        if given is None and not is_trusted:
            advice = (
                f"it needs a key. Pass api_key=, since {self.variable} is not sent to this host."
            )
            return Key("", {}, advice)
        value = (os.environ.get(self.variable, "") if given is None else given).strip()
        if not (value.isascii() and value.isprintable()):
            raise ValueError("The API key holds a character that no key has; copy it again.")
        headers = {}
        if value:
            headers[self.header] = f"Bearer {value}" if self.header == "authorization" else value
        if is_trusted:
            headers |= self._headers_from_the_environment()
        problem = "was rejected" if value else "is missing"
        remedy = f"Pass api_key=, or set {self.variable}." if is_trusted else "Check api_key=."
        return Key(value, headers, f"the API key {problem}. {remedy}")

    def _headers_from_the_environment(self) -> dict[str, str]:
        pairs = [(header, os.environ.get(variable, "")) for header, variable in self.other_headers]
        pairs += [
            line.partition(":")[::2] for line in os.environ.get(self.header_lines, "").split("\n")
        ]
        return {name.strip().lower(): value.strip() for name, value in pairs if value.strip()}

    def _trusts(self, url: httpx.URL) -> bool:
        if is_loopback(url) or (url.scheme == "https" and self.owns(url)):
            return True
        named = [_url_or_none(os.environ.get(variable, "")) for variable in self.url_variables]
        return any(
            other and other.host == url.host and url.scheme in (other.scheme, "https")
            for other in named
        )


OPENAI = Provider(
    "OPENAI_API_KEY",
    "authorization",
    ("api.openai.com",),
    ("OPENAI_BASE_URL",),
    (("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")),
)
AZURE = Provider(
    "AZURE_OPENAI_API_KEY",
    "api-key",
    (
        *("openai.azure.com", "services.ai.azure.com", "cognitiveservices.azure.com"),
        *("api.cognitive.microsoft.com", "openai.azure.us", "openai.azure.cn"),
    ),
    ("AZURE_OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT"),
)
GEMINI = Provider(
    "GEMINI_API_KEY", "authorization", ("generativelanguage.googleapis.com",), ("GEMINI_BASE_URL",)
)
ANTHROPIC = Provider(
    "ANTHROPIC_API_KEY",
    "x-api-key",
    ("api.anthropic.com",),
    ("ANTHROPIC_BASE_URL",),
    (("anthropic-workspace-id", "ANTHROPIC_WORKSPACE_ID"),),
    "ANTHROPIC_CUSTOM_HEADERS",
)
ANTHROPIC_BEARER = replace(ANTHROPIC, variable="ANTHROPIC_AUTH_TOKEN", header="authorization")


def for_openai_api(base_url: str | None, given: str | None) -> tuple[str, Key]:
    """The address and the key of any server with OpenAI's API."""
    address = base_url or os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
    url = parse_url(address)
    if AZURE.owns(url) or "/openai/deployments/" in url.path:
        return address, AZURE.key_for(url, given)
    return address, (GEMINI if GEMINI.owns(url) else OPENAI).key_for(url, given)


def for_anthropic_api(base_url: str | None, given: str | None) -> tuple[str, Key]:
    address = base_url or os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
    has_key = given is not None or os.environ.get(ANTHROPIC.variable)
    uses_token = not has_key and os.environ.get(ANTHROPIC_BEARER.variable)
    provider = ANTHROPIC_BEARER if uses_token else ANTHROPIC
    return address.rstrip("/").removesuffix("/v1"), provider.key_for(parse_url(address), given)


def is_loopback(url: httpx.URL) -> bool:
    try:
        return ipaddress.ip_address(url.host).is_loopback
    except ValueError:
        return url.host == "localhost"


def parse_url(address: str) -> httpx.URL:
    if (url := _url_or_none(address)) is None:
        raise ValueError(
            "base_url must start with http:// or https://, as in http://localhost:8000/v1."
        )
    return url


def _url_or_none(address: str) -> httpx.URL | None:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        return None
    return url if url.scheme in ("http", "https") and url.host else None
