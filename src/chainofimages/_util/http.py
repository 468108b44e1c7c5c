"""The one transport of every hosted backend: keys, retries, bounded reads and clear errors."""

import json
import os
import random
import threading
import time
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from chainofimages._core.errors import ChainOfImagesError, ServiceError, excerpt

MAX_BODY_BYTES = 64 * 2**20
_LONGEST_WAIT = 120  # seconds; a server that asks for more is not retried
_CLIENT_LOCK = threading.Lock()


class RefusalError(ServiceError):
    """A server's refusal, with the fields of its error object."""

    code = param = ""


class Service:
    """A JSON API at `base_url`, whose query string (Azure's `api-version`) is kept."""

    def __init__(
        self,
        base_url: str,
        *,
        key: str | None,
        key_variable: str,
        key_header: str,
        headers: Mapping[str, str],
        client: httpx.Client | None,
        timeout: float,
        max_retries: int,
    ) -> None:
        self._url = _parse(base_url)
        self.address = str(self._url.copy_with(userinfo=b"", query=None)).rstrip("/")
        self._key = (os.environ.get(key_variable, "") if key is None else key).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError("The API key holds a character that no key has; copy it again.")
        if timeout <= 0 or max_retries < 0:
            raise ValueError("timeout must be above 0, and max_retries at least 0.")
        self._key_variable, self._timeout, self._max_retries = key_variable, timeout, max_retries
        self._headers = dict(headers)
        if self._key:
            self._headers[key_header] = (
                f"Bearer {self._key}" if key_header == "authorization" else self._key
            )
        self._borrowed = client
        self._own: httpx.Client | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_own": None}

    @property
    def _client(self) -> httpx.Client:
        with _CLIENT_LOCK:
            if (client := self._borrowed or self._own) is None:
                client = self._own = httpx.Client(limits=httpx.Limits(max_connections=None))
                weakref.finalize(self, client.close)
            return client

    def post(self, path: str, body: Mapping[str, Any]) -> dict[str, Any]:
        url = self._url.copy_with(path=f"{self._url.path.rstrip('/')}/{path}")
        headers = self._headers | {"content-type": "application/json"}
        request = self._request("POST", str(url), content=json.dumps(body), headers=headers)
        text = self._redact(self._send(request, self.address).decode(errors="replace"))
        data = _json(text)
        if not isinstance(data, dict):
            raise ServiceError(
                f"{self.address} replied with something that is not a JSON object: "
                f"{excerpt(text, 120)}. Check base_url."
            )
        if data.get("error"):  # some gateways report failures with status 200
            raise self._failure(200, text, self.address)
        return data

    def download(self, address: str) -> bytes:
        """Fetch a URL that the server returned, with none of the client's credentials."""
        try:
            url = _parse(address)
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
        return self._send(request, f"The picture's host {url.host}", auth=None)

    def _request(self, method: str, url: str, **options: Any) -> httpx.Request:
        timeout = (min(self._timeout, 10), self._timeout, self._timeout, self._timeout)
        return self._client.build_request(method, url, timeout=timeout, **options)

    def _send(self, request: httpx.Request, who: str, **options: Any) -> bytes:
        """Retry as the official OpenAI client does."""
        attempt = 0
        while True:
            wait = min(0.5 * 2 ** min(attempt, 4), 8) * random.uniform(0.75, 1)
            last, attempt = attempt == self._max_retries, attempt + 1
            try:
                response, body = self._exchange(request, who, options)
            except Exception as error:
                # By name, so that a client from httpx's fork httpx2 works too.
                if not {"RequestError", "TimeoutError"} & {
                    kind.__name__ for kind in type(error).mro()
                }:
                    raise
                if last:
                    reason = self._redact(f"{type(error).__name__}: {error}")
                    raise ServiceError(
                        f"{who} gave no reply in {attempt} tries ({reason})."
                    ) from error
            else:
                if response.is_success:
                    return body
                failure = self._failure(response.status_code, body.decode(errors="replace"), who)
                asked = _retry_after(response.headers)
                if (
                    last
                    or failure.code == "insufficient_quota"
                    or asked > _LONGEST_WAIT
                    or not _retryable(response)
                ):
                    raise failure
                wait = asked if asked > 0 else wait
            time.sleep(wait)

    def _exchange(
        self, request: httpx.Request, who: str, options: dict[str, Any]
    ) -> tuple[httpx.Response, bytes]:
        deadline, body = time.monotonic() + self._timeout, bytearray()
        response = self._client.send(request, stream=True, follow_redirects=False, **options)
        try:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise ChainOfImagesError(f"{who} sent more than {MAX_BODY_BYTES // 2**20} MiB.")
                if time.monotonic() > deadline:
                    raise TimeoutError(f"the reply took more than {self._timeout} s")
        finally:
            response.close()
        return response, bytes(body)

    def _failure(self, status: int, text: str, who: str) -> RefusalError:
        data = _json(text := self._redact(text))
        data = data[0] if isinstance(data, list) and data else data  # Gemini wraps it in a list
        found = data.get("error") or data.get("detail") or data if isinstance(data, dict) else text
        details = found if isinstance(found, dict) else {"message": found}
        message = " ".join(str(details.get("message") or text).split())[:400]
        code = str(details.get("code") or details.get("type") or "")[:60]
        if "insufficient_quota" in (details.get("type"), code):
            code, message = "insufficient_quota", f"the account's quota is exhausted. {message}"
        elif who == self.address and (status == 401 or "API key not valid" in message):
            # The server's own words are left out: they often quote part of the key.
            problem = "was rejected" if self._key else "is missing"
            message = f"the API key {problem}. Pass api_key, or set {self._key_variable}."
        elif who == self.address and status == 404:
            message += " (Check base_url and the model's name.)"
        failure = RefusalError(f"{who} answered {f'{status} {code}'.strip()}: {message}")
        failure.code, failure.param = code, str(details.get("param") or "")
        failure.status = status
        return failure

    def _redact(self, text: str) -> str:
        for secret in (self._key, self._url.password, self._url.params.get("key", "")):
            if len(secret) >= 8:  # shorter ones are placeholders, such as "ollama"
                text = text.replace(secret, "[key]")
        return text


@contextmanager
def reading(data: object, what: str) -> Iterator[None]:
    """Turn a missing or mistyped field of a server's reply into an error that shows the reply."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        shown = excerpt(json.dumps(data), 200)
        raise ChainOfImagesError(
            f"The server's reply is empty, or is not {what}: {shown}"
        ) from error


def openai_service(base_url: str | None, key: str | None, **options: Any) -> Service:
    """Any server with OpenAI's API. Azure and Gemini have their own variable for the key."""
    base_url = base_url or os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
    url, variable, header = _parse(base_url), "OPENAI_API_KEY", "authorization"
    if "/openai/deployments/" in url.path or url.host.endswith(".openai.azure.com"):
        variable, header = "AZURE_OPENAI_API_KEY", "api-key"
    elif url.host == "generativelanguage.googleapis.com":
        variable = "GEMINI_API_KEY"
    return Service(
        base_url, key=key, key_variable=variable, key_header=header, headers={}, **options
    )


def _parse(address: str) -> httpx.URL:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError(
            "base_url must start with http:// or https://, as in http://localhost:8000/v1."
        )
    return url


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _retryable(response: httpx.Response) -> bool:
    if (told := response.headers.get("x-should-retry")) in ("true", "false"):
        return bool(told == "true")
    return response.status_code in (408, 409, 429) or response.status_code >= 500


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
