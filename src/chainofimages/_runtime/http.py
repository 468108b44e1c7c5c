"""The one transport of every hosted backend: keys, retries, bounded reads and clear errors."""

import json
import os
import random
import re
import ssl
import time
import weakref
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from email.utils import parsedate_to_datetime
from functools import cache, partial
from itertools import count
from typing import Any, TypeVar

import httpx

from chainofimages._core import scope
from chainofimages._core.errors import ChainOfImagesError, ServiceError, excerpt
from chainofimages._runtime import sse
from chainofimages._runtime.identity import digest
from chainofimages._runtime.keys import (
    Key,
    Secrets,
    is_loopback,
    is_secret_name,
    parse_url,
    secrets_in,
)
from chainofimages._runtime.threads import abandonable

MAX_BODY_BYTES = 64 * 2**20
Json = dict[str, Any]
_T = TypeVar("_T")
_STREAMS = "chainofimages.streams"  # marks a request whose reply is read as it comes
_MOST_REDIRECTS = 3
_LONGEST_WAIT = 120  # seconds; a server that asks for more is not retried
_NEVER_SENT = {"ConnectError", "ConnectTimeout", "PoolTimeout"}
_TIMED_OUT = (408, 504, 524)  # by a gateway, while the server behind it may work on


class StatusError(ServiceError):
    """An HTTP status that means failure, with the fields of the server's error object."""

    code = param = ""


class Service:
    """A JSON API at `base_url`, whose query string (Azure's `api-version`) is kept."""

    def __init__(
        self,
        base_url: str,
        *,
        key: Key,
        client: httpx.Client | None,
        timeout: float,
        max_retries: int,
        extra: Mapping[str, Any],
        headers: Mapping[str, str] | None,
        protocol_headers: Mapping[str, str] | None = None,
    ) -> None:
        self._url = parse_url(base_url)
        self.address = str(self._url.copy_with(userinfo=b"", query=None)).rstrip("/")
        self.host = self._url.host
        self.api_version = self._url.params.get("api-version")
        if client is not None and not hasattr(client, "build_request"):
            raise TypeError(
                f"client must be an httpx.Client, not {type(client).__name__}. To use a vendor's "
                "own client, wrap it in a function with convert_messages."
            )
        if timeout <= 0 or max_retries < 0:
            raise ValueError("timeout must be above 0, and max_retries at least 0.")
        self._key = key
        self._timeout = timeout
        self._max_retries = max_retries
        query = [pair for pair in self._url.params.multi_items() if pair[0] != "api-version"]
        in_url = [self._url.password, *(value for _, value in query)]
        given = key.headers | {name.lower(): value for name, value in (headers or {}).items()}
        if not all(f"{n}{v}".isascii() and f"{n}{v}".isprintable() for n, v in given.items()):
            raise ValueError("A header must be printable ASCII text, on one line.")
        in_headers = [part for value in given.values() for part in (value, *value.split()[1:])]
        self._secrets = Secrets([key.value, *in_url, *in_headers, *secrets_in(extra)])
        self._url_has_secrets = any(in_url)
        # The rest of the query may choose the model, and may be secret, so it shows as a digest.
        choosing = sorted(pair for pair in query if not is_secret_name(pair[0]))
        self.query_digest = digest(json.dumps(choosing).encode()) if choosing else None
        self._headers = {**(protocol_headers or {}), **given}
        self._borrowed = client
        self._clients: dict[int, httpx.Client] = {}  # by process, since a fork shares sockets

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_clients": {}}

    @property
    def _client(self) -> httpx.Client:
        if (process := os.getpid()) not in self._clients:
            if self._borrowed and self._clients:
                raise ChainOfImagesError(
                    "This process was forked from one that has used the same client, so replies "
                    "could be mixed up. Make the client after the fork, or pass none."
                )
            if self._url_has_secrets:
                self._secrets.out_of_logs()
            if (client := self._borrowed) is None:
                client = httpx.Client(
                    limits=httpx.Limits(max_connections=None),
                    verify=_trust(),
                    trust_env=not is_loopback(self._url),  # or a proxy would get the key
                )
                weakref.finalize(self, _close, client, process)
            self._clients.setdefault(process, client)
        return self._clients[process]

    def post(self, path: str, body: Mapping[str, Any], *, costly: bool = False) -> dict[str, Any]:
        """A `costly` request is not sent again if the server may have carried it out."""
        _, content = self._send(self._post_request(path, body), self.address, costly=costly)
        return self._object(content.decode(errors="replace"))

    def stream(
        self, path: str, body: Mapping[str, Any], read: Callable[[Iterator[Json]], Iterator[_T]]
    ) -> Iterator[_T]:
        """What `read` makes of the server's events. After its first item, there is no retry."""
        for tries in count(1):
            response, content = self._send(self._post_request(path, body), self.address)
            has_given = False
            try:
                with closing(self._events(response, content)) as events:
                    for item in read(events):
                        has_given = True
                        yield item
                return
            except ServiceError as error:
                is_transient = error.status is None or _is_transient(error.status, httpx.Headers())
                if has_given or tries > self._max_retries or not is_transient:
                    raise
            scope.sleep(_backoff(tries))

    def _events(self, response: httpx.Response, content: bytes) -> Generator[Json, None, None]:
        """A server that does not stream gives its whole reply as one event."""
        if not sse.is_open_stream(response):
            yield self._object(content.decode(errors="replace"))
            return
        with closing(sse.data_of(response, self._timeout, MAX_BODY_BYTES)) as events:
            for text in events:
                if (status := _status(response, text.encode(errors="replace"))) is not None:
                    raise self._failure(status if status >= 400 else 500, text, self.address)
                yield {"type": "done"} if text == "[DONE]" else self._object(text)

    def _post_request(self, path: str, body: Mapping[str, Any]) -> httpx.Request:
        url = self._url.copy_with(path=f"{self._url.path.rstrip('/')}/{path}")
        headers = self._headers | {"content-type": "application/json"}
        request = self._request("POST", str(url), content=json.dumps(body), headers=headers)
        request.extensions[_STREAMS] = bool(body.get("stream"))
        return request

    def _object(self, text: str) -> Json:
        if not isinstance(data := _json(self._secrets.out_of_reply(text)), dict):
            raise ServiceError(
                f"{self.address} replied with something that is not a JSON object: "
                f"{excerpt(self._secrets.out_of_error(text[:9000]), 120)}. Check base_url."
            )
        return data

    def download(self, address: str) -> bytes:
        """Fetch a URL that the server returned, with none of the client's credentials."""
        try:
            url = parse_url(address)
        except ValueError:
            raise ChainOfImagesError(
                "The server returned a picture URL that is not HTTP."
            ) from None
        if url.scheme != "https" and url.host != self._url.host:
            raise ChainOfImagesError(
                f"Refused to download from another host, {url.host}, without HTTPS."
            )
        request = self._request("GET", address)
        request.url = type(request.url)(address)
        request.headers.clear()
        request.headers["host"] = url.netloc.decode()
        return self._send(request, f"The picture's host {url.host}", auth=None)[1]

    def _request(self, method: str, url: str, **options: Any) -> httpx.Request:
        most = min(self._timeout, max(scope.remaining(), 0) + 1)  # so an abandoned try ends too
        timeout = (min(most, 10), most, most, most)
        return self._client.build_request(method, url, timeout=timeout, **options)

    def _send(
        self, request: httpx.Request, who: str, *, costly: bool = False, **options: Any
    ) -> tuple[httpx.Response, bytes]:
        """Retry as the official OpenAI client does."""
        tries = redirects = 0
        while True:
            tries += 1
            is_last = tries > self._max_retries
            wait = _backoff(tries)
            try:
                exchange = partial(self._exchange, request, who, options)
                response, body = abandonable(exchange, self._timeout)
            except Exception as error:
                # By name, so that a client from httpx's fork httpx2 works too.
                kinds = {kind.__name__ for kind in type(error).mro()}
                if not kinds & {"RequestError", "TimeoutError"}:
                    raise
                if is_last or (costly and not kinds & _NEVER_SENT):
                    reason = self._secrets.out_of_error(f"{type(error).__name__}: {error}")
                    raise ServiceError(
                        f"{who} gave no reply in {tries} tries ({reason})."
                    ) from error
            else:
                if (status := _status(response, body)) is None:
                    return response, body
                if redirects < _MOST_REDIRECTS and (moved := _moved(request, response)):
                    request = moved
                    redirects += 1
                    tries -= 1
                    continue
                failure = self._failure(status, body.decode(errors="replace"), who)
                asked = _retry_after(response.headers)
                is_final = failure.code == "insufficient_quota" or asked > _LONGEST_WAIT
                may_be_paid = costly and status in _TIMED_OUT
                if is_last or is_final or may_be_paid:
                    raise failure
                if not _is_transient(status, response.headers):
                    raise failure
                wait = asked if asked > 0 else wait
            scope.sleep(wait)

    def _exchange(
        self, request: httpx.Request, who: str, options: dict[str, Any]
    ) -> tuple[httpx.Response, bytes]:
        deadline = time.monotonic() + self._timeout
        body = bytearray()
        response = self._client.send(request, stream=True, follow_redirects=False, **options)
        if request.extensions.get(_STREAMS) and sse.is_open_stream(response):
            return response, b""
        try:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise ChainOfImagesError(f"{who} sent more than {MAX_BODY_BYTES // 2**20} MiB.")
                if time.monotonic() > deadline:
                    raise TimeoutError(f"the reply took more than {self._timeout} s")
                scope.check()
        finally:
            response.close()
        return response, bytes(body)

    def _failure(self, status: int, text: str, who: str) -> StatusError:
        text = self._secrets.out_of_error(text)
        details = _error_object(text)
        message = " ".join(str(details.get("message") or text).split())[:400]
        if isinstance(more := details.get("metadata"), dict) and more.get("raw"):  # OpenRouter
            message += f" ({' '.join(str(more['raw']).split())[:400]})"
        code = str(details.get("code") or details.get("type") or "")[:60]
        if "insufficient_quota" in (details.get("type"), code):
            code, message = "insufficient_quota", f"the account's quota is exhausted. {message}"
        elif who == self.address and (status == 401 or "API key not valid" in message):
            # The server's own words are left out: they often quote part of the key.
            message = self._key.advice
        elif 300 <= status < 400:
            message += " (Only a 307 or 308 within the same server is followed. Check base_url.)"
        elif who == self.address and status == 404:
            message += " (Check base_url and the model's name.)"
        named = f"{status} {code}" if code and code != str(status) else status
        failure = StatusError(f"{who} answered {named}: {message}", status=status)
        failure.code = code
        failure.param = str(details.get("param") or "")
        return failure


def _error_object(text: str) -> dict[str, Any]:
    """The fields of a refusal, wherever this server puts them."""
    data = _json(text)
    if isinstance(data, list) and data:  # Gemini wraps it in a list.
        data = data[0]
    if not isinstance(data, dict):
        return {"message": text}
    found = data.get("error") or data.get("detail") or data
    return found if isinstance(found, dict) else {"message": found}


def _close(client: httpx.Client, process: int) -> None:
    if os.getpid() == process:
        client.close()


@cache
def _trust() -> ssl.SSLContext:
    """httpx's own certificates, and the system's, where a company keeps those of its proxy."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context


@contextmanager
def reading(data: object, what: str) -> Iterator[None]:
    """Turn a missing or mistyped field of a server's reply into an error that shows the reply."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        shown = excerpt(json.dumps(data), 200)
        raise ServiceError(f"The server's reply is empty, or is not {what}: {shown}") from error


def _backoff(tries: int) -> float:
    """Seconds to wait: from a half, doubling up to eight, and less some jitter."""
    return 2.0 ** min(tries - 2, 3) * random.uniform(0.75, 1)


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _status(response: httpx.Response, body: bytes) -> int | None:
    """That of a failure, or `None`. Some gateways answer 200, and put the real one inside."""
    if not response.is_success:
        return response.status_code
    data = _json(body.decode(errors="replace")) if b'"error"' in body else None
    if not (error := isinstance(data, dict) and data.get("error")):
        return None
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if re.fullmatch(r"[45]\d\d", code) else response.status_code


def _moved(request: httpx.Request, response: httpx.Response) -> httpx.Request | None:
    """The request to send instead, if that takes the key to no other host and keeps HTTPS."""
    moved = response.next_request if response.status_code in (307, 308) else None
    if moved is None or request.method != "POST" or moved.url.host != request.url.host:
        return None
    same = (moved.url.scheme, moved.url.port) == (request.url.scheme, request.url.port)
    return moved if same or (moved.url.scheme, moved.url.port) == ("https", None) else None


def _is_transient(status: int, headers: httpx.Headers) -> bool:
    if (told := headers.get("x-should-retry")) in ("true", "false"):
        return bool(told == "true")
    return status in (408, 409, 429) or status >= 500


def _retry_after(headers: httpx.Headers) -> float:
    """The seconds that the server asks for, or 0."""
    for name, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            return float(headers[name]) / unit
        except (KeyError, ValueError):
            continue
    try:
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    except (KeyError, ValueError):
        return 0
