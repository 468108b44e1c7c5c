"""A loopback server that speaks the hosted APIs, and rejects what they are documented to reject."""

import base64
import io
import json
import re
import select
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import httpx
from PIL import Image

KEY = "sk-test-0123456789abcdef"
DALLE = {
    "size": {"1024x1024", "1792x1024", "1024x1792"},
    "quality": {"standard", "hd"},
    "style": {"vivid", "natural"},
    "response_format": {"url", "b64_json"},
}
GPT_IMAGE = {
    "size": {"auto", "1024x1024", "1536x1024", "1024x1536"},
    "quality": {"auto", "low", "medium", "high", "xhigh", "max"},
    "output_format": {"png", "jpeg", "webp"},
}


class Rejected(Exception):
    pass


def error(status, code, message="No.", param=None, kind="invalid_request_error", headers=None):
    body = {"error": {"message": message, "type": kind, "param": param, "code": code}}
    return status, body, headers or {}


def require(condition, code, param=None, status=400, message="No."):
    if not condition:
        raise Rejected(error(status, code, message, param))


def png(colour="green"):
    buffer = io.BytesIO()
    Image.new("RGB", (32, 32), colour).save(buffer, "PNG")
    return buffer.getvalue()


def opened(encoded):
    return Image.open(io.BytesIO(base64.b64decode(encoded)))


def from_url(url):
    kind, encoded = url.removeprefix("data:").split(";base64,")
    require(kind in ("image/png", "image/jpeg"), "invalid_image_format")
    require(opened(encoded).get_format_mimetype() == kind, "invalid_image_format")
    return encoded


def is_tool(tool, key):
    return re.fullmatch(r"[\w-]{1,64}", tool["name"]) and tool[key]["type"] == "object"


def tool_parts(part):
    """Anthropic's calls hold nothing to read, and their results hold parts of their own."""
    return {"tool_use": [], "tool_result": part.get("content")}.get(part["type"], [part])


def events_of(whole, body):
    """A whole reply as either API streams it, a word at a time."""
    if "choices" not in whole:
        start = whole | {
            "content": [],
            "stop_reason": None,
            "usage": whole["usage"] | {"output_tokens": 1},
        }
        words = re.findall(r"\s*\S+", whole["content"][-1]["text"])
        end = {"stop_reason": whole["stop_reason"]}
        return [
            {"type": "message_start", "message": start},
            {
                "type": "content_block_start",
                "index": 0,
                "content_block": {"type": "text", "text": ""},
            },
            *(
                {
                    "type": "content_block_delta",
                    "index": 0,
                    "delta": {"type": "text_delta", "text": w},
                }
                for w in words
            ),
            {
                "type": "message_delta",
                "delta": end,
                "usage": {"output_tokens": whole["usage"]["output_tokens"]},
            },
            {"type": "message_stop"},
        ]
    (choice,) = whole["choices"]
    head = whole | {"object": "chat.completion.chunk", "usage": None}
    words = re.findall(r"\s*\S+", choice["message"]["content"])
    deltas = [
        ({"role": "assistant", "content": ""}, None),
        *(({"content": w}, None) for w in words),
    ]
    chunks = [
        head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
        for delta, reason in [*deltas, ({}, choice["finish_reason"])]
    ]
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append(head | {"choices": [], "usage": whole["usage"]})
    return [*chunks, "[DONE]"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = SimpleNamespace(
            path=self.path, headers=self.headers, body=json.loads(body or "{}")
        )
        self.server.requests.append(request)
        try:
            reply = self.server.fault(request) or (200, self.server.route(request), {})
        except Rejected as rejected:
            reply = rejected.args[0]
        if reply in ("drop", "stall"):
            self.server.stopping.wait(5 if reply == "stall" else 0)
            self.close_connection = True
            return
        status, content, headers = reply
        if request.body.get("stream") and status == 200 and isinstance(content, dict):
            self.stream(events_of(content, request.body))
            return
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {
            "content-length": len(content),
            "content-type": "application/json",
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def stream(self, events):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("connection", "close")
        self.end_headers()
        self.close_connection = True
        for event in events[: self.server.breaks.pop(0) if self.server.breaks else None]:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(
                f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode()
            )
            if self.server.pace and select.select([self.connection], [], [], self.server.pace)[0]:
                self.server.hung_up.set()
                return

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`script` holds replies to send first. `answer` gets the text and pictures of a request."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.script, self.stopping = [], [], threading.Event()
        self.offers_dalle = True
        self.pace, self.hung_up = 0, threading.Event()  # seconds between a stream's events
        self.breaks = []  # for the next streams, after how many events each breaks off
        self.tool_calls = []  # (name, arguments) to make, one a request, before answering
        self.answer = lambda text, images: f"Answer: {len(images)} pictures"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        pass  # a client that gave up

    def fault(self, request):
        return self.script.pop(0) if self.script else None

    def route(self, request):
        path, _, query = request.path.partition("?")
        bearer = (request.headers["authorization"] or "").removeprefix("Bearer ")
        if path == "/files/picture.png":
            return png()
        if path.startswith("/openai/deployments/"):
            require("api-version=" in query, "404", status=404)
            key = request.headers["api-key"]
        elif path == "/v1/messages":
            key = request.headers["x-api-key"] or bearer
        else:
            known = ("/v1/chat/completions", "/v1/images/generations", "/v1/responses")
            require(path in known, None, status=404)
            key = bearer
        require(key == KEY, "invalid_api_key", status=401, message=f"Incorrect API key: {key}")
        return getattr(self, path.rsplit("/", 1)[1])(request)

    def read(self, messages, roles, picture):
        texts, images = [], []
        require(messages[-1]["role"] == "user", "prefill")
        for message in messages:
            require(message["role"] in roles, "invalid_value")
            if message.get("tool_calls"):
                continue
            require(parts := message["content"], "invalid_value")
            parts = [{"type": "text", "text": parts}] if isinstance(parts, str) else parts
            parts = [inner for part in parts for inner in tool_parts(part)]
            require(all("text" in (a["type"], b["type"]) for a, b in pairwise(parts)), "adjacent")
            for part in parts:
                if part["type"] == "text":
                    require(part["text"].strip(), "empty_text")
                    texts.append(part["text"])
                else:
                    require(message["role"] == "user", "image_outside_user_turn")
                    images.append(opened(picture(part)))
        return "\n".join(texts), images

    def completions(self, request):
        body = request.body
        known = {"model", "messages", "max_completion_tokens", "seed", "tools", "tool_choice"}
        for name in body.keys() - known - {"stream", "stream_options"}:
            require(
                False,
                "unsupported_value" if name == "temperature" else "unsupported_parameter",
                name,
            )

        def picture(part):
            return from_url(part["image_url"]["url"])

        for tool in body.get("tools", ()):
            require(tool["type"] == "function" and is_tool(tool["function"], "parameters"), "tools")
        for index, message in enumerate(body["messages"], 1):
            asked = [call["id"] for call in message.get("tool_calls") or ()]
            answered = [
                turn.get("tool_call_id") for turn in body["messages"][index : index + len(asked)]
            ]
            require(answered == asked, "unanswered_tool_call")
        roles = ("system", "user", "assistant", "tool")
        last = body["messages"][-1]
        turns = [*body["messages"][:-1], last | {"role": last["role"].replace("tool", "user")}]
        text = self.answer(*self.read(turns, roles, picture))
        message = {"role": "assistant", "content": text, "refusal": None}
        if call := self.next_call(body):
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            message["content"] = None
            message["tool_calls"] = [{"id": call[2], "type": "function", "function": function}]
        usage = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
        reason = "tool_calls" if call else "stop"
        return {
            "id": "c",
            "object": "chat.completion",
            "created": 1,
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": usage,
        }

    def messages(self, request):
        body = request.body
        require(request.headers["anthropic-version"] and "max_tokens" in body, None)
        require(
            body.keys()
            <= {"stream", "model", "messages", "max_tokens", "system", "stop_sequences", "tools"},
            None,
        )

        def picture(part):
            require(part["source"]["type"] == "base64" and len(part["source"]["data"]) < 5e6, None)
            return from_url("data:{media_type};base64,{data}".format(**part["source"]))

        require(all(is_tool(tool, "input_schema") for tool in body.get("tools", ())), "tools")
        require(json.dumps(body).count('"cache_control"') <= 4, "cache_control")
        for message, following in pairwise(body["messages"]):
            for part in message["content"] if isinstance(message["content"], list) else ():
                if part["type"] == "tool_use":
                    require(following["content"][0].get("tool_use_id") == part["id"], "tool_use")

        text, images = self.read(body["messages"], ("user", "assistant"), picture)
        most = 8000 if len(images) <= 20 else 2000
        require(len(images) <= 100 and all(max(image.size) <= most for image in images), None)
        content = [{"type": "thinking", "thinking": "Hm.", "signature": ""}]
        content.append({"type": "text", "text": self.answer(text, images)})
        if call := self.next_call(body):
            content = [{"type": "tool_use", "id": call[2], "name": call[0], "input": call[1]}]
        usage = {"input_tokens": 11, "output_tokens": 7}
        return {
            "type": "message",
            "role": "assistant",
            "content": content,
            "stop_reason": "tool_use" if call else "end_turn",
            "usage": usage,
        }

    def responses(self, request):
        body, texts, images = request.body, [], []
        require(
            all(t["type"] == "function" and is_tool(t, "parameters") for t in body["tools"]),
            "tools",
        )
        for item, following in pairwise([*body["input"], {}]):
            if item.get("type") == "function_call":
                require(following.get("call_id") == item["call_id"], "unanswered_tool_call")
            parts = item.get("output") or item.get("content") or ()
            for part in (
                [{"type": "input_text", "text": parts}] if isinstance(parts, str) else parts
            ):
                if part["type"] in ("input_text", "output_text"):
                    texts.append(part["text"])
                else:
                    require(part["type"] == "input_image", "invalid_value")
                    images.append(opened(from_url(part["image_url"])))
        text = self.answer("\n".join(texts), images)
        content = [{"type": "output_text", "text": text, "annotations": []}]
        item = {"type": "message", "role": "assistant", "content": content}
        if call := self.next_call(body):
            item = {"type": "function_call", "call_id": call[2], "name": call[0]}
            item["arguments"] = json.dumps(call[1])
        reply = {"id": "r", "object": "response", "created_at": 1, "model": body["model"]}
        return reply | {"status": "completed", "output": [item | {"id": "i"}]}

    def next_call(self, body):
        if body.get("tools") and self.tool_calls:
            return *self.tool_calls.pop(0), f"call_{len(self.requests)}"
        return None

    def generations(self, request):
        body = dict(request.body)
        dalle, prompt = body.pop("model") == "dall-e-3", body.pop("prompt")
        require(self.offers_dalle or not dalle, "invalid_value", "model")
        require(len(prompt) <= (4000 if dalle else 32000), "string_above_max_length", "prompt")
        allowed = DALLE if dalle else GPT_IMAGE
        for name, value in body.items():
            require(name in allowed, "unknown_parameter", name)
            require(value in allowed[name], "invalid_value", name)
        refusal = "content_policy_violation" if dalle else "moderation_blocked"
        require(
            "forbidden" not in prompt, "contentFilter" if "deployments" in request.path else refusal
        )
        item = {"revised_prompt": f"A vivid view. {prompt}"} if dalle else {}
        if dalle and body.get("response_format", "url") == "url":
            item["url"] = f"{self.url}/files/picture.png?sig=abc"
        else:
            item["b64_json"] = base64.b64encode(png()).decode()
        return {"created": 0, "data": [item]}


@contextmanager
def transformers_serve(folder):
    """The real server, with the model in `folder`. Gives its base URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        folder,
        "--dtype",
        "float32",
    ]
    process = subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)])
    try:
        for _ in range(600):
            assert process.poll() is None
            try:
                httpx.get(f"http://127.0.0.1:{port}/health")
                break
            except httpx.TransportError:
                time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


@contextmanager
def serving(app):
    """An ASGI app under uvicorn, on a thread. Gives its address."""
    import uvicorn

    with socket.create_server(("127.0.0.1", 0), backlog=512) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
