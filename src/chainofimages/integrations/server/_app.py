"""The ASGI app: who may ask, how much at once, and for how long a run goes on."""

import asyncio
import hmac
import json
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from chainofimages import Chain, ChainOfImages, ChainOfImagesError
from chainofimages.integrations.server import _protocol
from chainofimages.integrations.server._protocol import MODEL, Refusal, read_request

MAX_BODY_BYTES, MAX_REQUESTS = 64 * 2**20, 128
LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LOG = logging.getLogger("chainofimages.server")


def create_app(
    system: ChainOfImages, *, api_key: str | None = None, allowed_hosts: Sequence[str] = ()
) -> Starlette:
    """An ASGI app that serves `GET /v1/models` and `POST /v1/chat/completions`. It keeps no state.

    Args:
        api_key: Clients must send it as a bearer token. Without one, only requests to this machine
            by name are served, and none from another site's page.
        allowed_hosts: More names to serve without a key, for an app behind a login of your own.
    """
    if isinstance(allowed_hosts, str):
        raise TypeError("allowed_hosts must be a list, even of one host.")
    hosts = (*LOOPBACK, *(_host_in(f"//{host}") for host in allowed_hosts))
    server = _Server(system, api_key, hosts)
    routes = [
        Route("/v1/models", server.models),
        Route("/v1/chat/completions", server, methods=["POST"]),
    ]
    return Starlette(
        routes=routes, exception_handlers=dict.fromkeys((Refusal, HTTPException), _error)
    )


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = Refusal(error.status_code, error.detail)
    assert isinstance(error, Refusal)
    return _json_response(error.body, error.status, error.headers)


def _json_response(body: object, status: int = 200, headers: Any = None) -> Response:
    return Response(json.dumps(body), status, headers, JSONResponse.media_type)


@dataclass
class _Server:
    system: ChainOfImages
    api_key: str | None
    hosts: Sequence[str]
    active: int = 0

    async def models(self, request: Request) -> Response:
        self._check_caller(request)
        model = {"id": MODEL, "object": "model", "created": 0, "owned_by": MODEL}
        return _json_response({"object": "list", "data": [model]})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        self._check_caller(request)
        if self.active >= MAX_REQUESTS:
            raise Refusal(429, f"{MAX_REQUESTS} requests are under way.", retry=True)
        self.active += 1
        try:
            body = await _body_of(request)
            responding = asyncio.ensure_future(self._respond(body, scope, receive, send))
            hanging_up = asyncio.ensure_future(receive())  # Nothing else can follow the body.
            hanging_up.add_done_callback(lambda _: responding.cancel())
            try:
                await asyncio.wait([responding])
            finally:
                hanging_up.cancel()
            if not responding.cancelled():
                responding.result()
        except ClientDisconnect:
            pass
        finally:
            self.active -= 1

    def _check_caller(self, request: Request) -> None:
        headers = request.headers
        if self.api_key:
            given = headers.get("authorization", "").partition(" ")[2]
            if not hmac.compare_digest(given.encode(), self.api_key.encode()):
                raise Refusal(401, "The API key is missing or wrong.")
            return
        host = f"//{headers.get('host', '')}"
        if _host_in(host) not in self.hosts:
            raise Refusal(403, "This Host is not served without a key.")
        # Another port of this machine is another site.
        origin = headers.get("origin", host)
        is_named = _host_in(origin) in self.hosts[len(LOOPBACK) :]
        if not is_named and not origin.endswith(host):
            raise Refusal(403, "This Origin is not served without a key.")

    async def _respond(self, body: Any, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._content(body)) as content:
            if not body.get("stream"):
                *pieces, chain = [piece async for piece in content]
                assert isinstance(chain, Chain)
                message = {"role": "assistant", "content": "".join(map(str, pieces))}
                completion = _protocol.head("chat.completion", body.get("model"))
                completion["choices"] = [{"index": 0, "message": message, "finish_reason": "stop"}]
                await _json_response(completion | {"usage": _protocol.usage_of(chain)})(
                    scope, receive, send
                )
                return
            first = await anext(content)  # Until then, a failure can still have its own status.
            headers = {"cache-control": "no-cache", "x-accel-buffering": "no"}
            chunks = _chunks(first, content, body)
            await StreamingResponse(chunks, 200, headers, "text/event-stream").stream_response(send)

    async def _content(self, body: dict[str, Any]) -> Any:
        try:
            asked = read_request(body)
        except (ChainOfImagesError, ValueError) as error:
            raise Refusal(400, str(error)) from None
        instructions = "\n\n".join(filter(None, [self.system.instructions, *asked.instructions]))
        system = (
            replace(self.system, instructions=instructions) if asked.instructions else self.system
        )
        arguments: Any = {name: vars(asked)[name] for name in ("images", "history", "answer_type")}
        try:
            if body.get("stream") and asked.answer_type is None:
                async with aclosing(
                    system.astream(asked.question, **arguments, text=True)
                ) as events:
                    async for piece in _protocol.in_markdown(events):
                        if piece:
                            yield piece
            else:
                chain = await system.arun(asked.question, **arguments)
                yield _protocol.whole(chain, as_json=asked.answer_type is not None)
                yield chain
        except ChainOfImagesError as error:
            _LOG.warning("A request failed: %s", error)
            raise _protocol.refusal_of(error) from None


async def _chunks(first: Any, rest: AsyncIterator[Any], body: dict[str, Any]) -> AsyncIterator[str]:
    head = _protocol.head("chat.completion.chunk", body.get("model"))

    def chunk(delta: dict[str, str], reason: str | None = None) -> str:
        return _event(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})

    piece, role = first, {"role": "assistant"}
    try:
        while isinstance(piece, str):
            yield chunk(role | {"content": piece})
            piece, role = await anext(rest), {}
    except Refusal as refusal:
        yield _event(refusal.body)
        return
    yield chunk({}, "stop")
    match body:
        case {"stream_options": {"include_usage": True}}:
            yield _event(head | {"choices": [], "usage": _protocol.usage_of(piece)})
    yield "data: [DONE]\n\n"


def _event(data: object) -> str:
    return f"data: {json.dumps(data)}\n\n"


async def _body_of(request: Request) -> dict[str, Any]:
    """A page can send plain text to any address without asking, but not JSON."""
    if (
        request.headers.get("content-type", "").partition(";")[0].strip().lower()
        != "application/json"
    ):
        raise Refusal(415, "The body must be declared as application/json.")
    too_large = Refusal(413, f"The body is larger than {MAX_BODY_BYTES // 2**20} MiB.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    content = bytearray()
    async for piece in request.stream():
        content += piece
        if len(content) > MAX_BODY_BYTES:
            raise too_large
    try:
        return dict(**json.loads(content))
    except (ValueError, TypeError, RecursionError):
        raise Refusal(400, "The body is not a JSON object.") from None


def _host_in(address: str) -> str:
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""
