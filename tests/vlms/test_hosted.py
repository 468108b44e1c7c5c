import io
import json
import pickle
import random
import subprocess
import sys
import time
import traceback
import zipfile
from email.utils import formatdate
from urllib.parse import quote

import httpx
import httpx2
import pytest
from helpers import SVG, drawn
from PIL import Image
from servers import KEY, error

from chainofimages import ChainOfImages, ChainOfImagesError, Message, Usage
from chainofimages._core import scope
from chainofimages._runtime import http as _http
from chainofimages.imaginers import OpenAIImages
from chainofimages.testing import ScriptedDrawer, check_imaginer, check_vlm
from chainofimages.vlms import AnthropicChat, OpenAIChat

HELLO = [Message("system", "Be brief."), Message("user", "Hello")]


@pytest.fixture
def waits(monkeypatch):
    """Record the pauses between tries instead of taking them."""
    waits = []
    monkeypatch.setattr(scope, "sleep", waits.append)
    return waits


@pytest.fixture(params=[OpenAIChat, AnthropicChat])
def kind(request):
    return request.param


def make(kind, server, model="m", **options):
    return kind(model, **{"base_url": f"{server.url}/v1", "api_key": KEY} | options)


def test_the_defaults_pass_the_strictest_server(kind, server):
    vlm = make(kind, server)
    check_vlm(vlm)
    chain = drawn(SVG, SVG, vlm=pickle.loads(pickle.dumps(vlm)))
    assert (chain.answer, chain.usage) == ("2 pictures", Usage(input_tokens=11, output_tokens=7))
    big = Image.new("RGB", (2100, 8))
    assert (
        vlm.chat([HELLO[0], Message("user", [big] * 21 + ["", "?"])]).text == "Answer: 21 pictures"
    )


def test_pictures_can_be_capped(kind, server):
    server.answer = lambda text, images: str([image.getpixel((50, 50)) for image in images])
    chain = drawn(SVG, SVG.replace("red", "blue"), vlm=make(kind, server, max_images=1))
    assert chain.answer == "[(0, 0, 255)]" and "only 1 of 2" in chain.warnings[0]


@pytest.mark.parametrize("library", [httpx, httpx2])
def test_the_callers_client_and_fields_are_used(server, library, waits):
    server.script = ["drop"]
    with library.Client(headers={"x-team": "a"}) as client:
        make(OpenAIChat, server, client=client, extra={"seed": 1}).chat(HELLO)
    assert (server.requests[1].headers["x-team"], server.requests[1].body["seed"]) == ("a", 1)


def test_keys_come_from_the_environment(server, monkeypatch):
    for variable, vlm in {
        "OPENAI_API_KEY": lambda: OpenAIChat("m", base_url=f"{server.url}/v1/"),
        "ANTHROPIC_API_KEY": lambda: AnthropicChat("m", base_url=server.url),
        "AZURE_OPENAI_API_KEY": lambda: OpenAIChat(
            "m", base_url=f"{server.url}/openai/deployments/d?api-version=1"
        ),
    }.items():
        with pytest.raises(ChainOfImagesError, match=f"missing.*set {variable}"):
            vlm().chat(HELLO)
        monkeypatch.setenv(variable, f"{KEY}\n")
        assert vlm().chat(HELLO).text == "Answer: 0 pictures"


def test_keys_appear_nowhere(kind, server, tmp_path):
    wrong = KEY + "-wrong"
    vlm = make(kind, server, api_key=wrong)
    server.script = [error(400, None, f"Bad header {wrong}")]
    for message in ("Bad header", "rejected"):
        with pytest.raises(ChainOfImagesError, match=message) as caught:
            drawn(SVG, vlm=vlm)
        assert caught.value.status == (401 if message == "rejected" else 400)
        assert KEY not in "".join(traceback.format_exception(caught.value)) + repr(
            ChainOfImages(vlm=vlm)
        )
    server.answer = lambda text, images: f"Your key is {KEY}"
    drawn(SVG, vlm=make(kind, server)).save(tmp_path / "a.chain")
    assert KEY.encode() not in zipfile.ZipFile(tmp_path / "a.chain").read("chain.json")


def completion(reason="stop", **message):
    return 200, {"choices": [{"message": message, "finish_reason": reason}]}, {}


@pytest.mark.parametrize(
    ("kind", "reply", "message"),
    [
        (OpenAIChat, completion(content=None, refusal="I can't."), "refused.*I can't"),
        (OpenAIChat, completion("content_filter"), "refused"),
        (OpenAIChat, completion(content=" "), "empty reply"),
        (OpenAIChat, completion("length", content="So"), "cut off by its length"),
        (OpenAIChat, (200, {"choices": []}, {}), "not a chat completion"),
        (OpenAIChat, (200, b"<html>Log in</html>", {}), "not a JSON object"),
        (
            OpenAIChat,
            (400, [{"error": {"message": "Unknown name", "code": 400}}], {}),
            "Unknown name",
        ),
        (OpenAIChat, (422, {"detail": "Unexpected fields"}, {}), "422.*Unexpected fields"),
        (OpenAIChat, error(429, "credit_balance_exhausted", kind="insufficient_quota"), "quota"),
        (OpenAIChat, error(429, "slow_down", headers={"retry-after": "121"}), "429"),
        (OpenAIChat, error(500, None, headers={"x-should-retry": "false"}), "500"),
        (AnthropicChat, (200, {"content": [], "stop_reason": "refusal"}, {}), "refused"),
        (AnthropicChat, (200, {"content": [], "stop_reason": "max_tokens"}, {}), "max_tokens"),
        (AnthropicChat, (200, {"content": [], "stop_reason": "end_turn"}, {}), "empty reply"),
    ],
)
def test_a_final_failure_names_its_cause_and_keeps_the_pictures(kind, server, reply, message):
    server.script = [reply]
    with pytest.raises(ChainOfImagesError, match=message) as caught:
        drawn(SVG, vlm=make(kind, server))
    assert len(caught.value.partial.steps) == len(server.requests) == 1


def test_retries_wait_as_told_or_back_off(kind, server, waits):
    server.script = [
        error(529, None),
        "drop",
        error(429, None, headers={"retry-after-ms": "250", "retry-after": "9"}),
        error(408, None, headers={"retry-after": "3"}),
        error(
            400,
            None,
            headers={"retry-after": formatdate(time.time() + 100), "x-should-retry": "true"},
        ),
    ]
    assert make(kind, server, max_retries=5).chat(HELLO).text
    assert 0.375 <= waits[0] <= 0.5 and 0.75 <= waits[1] <= 1
    assert waits[2:4] == [0.25, 3] and 20 < waits[4] <= 100


def test_500_questions_survive_a_failing_server(kind, server, waits):
    rng, faults = (
        random.Random(0),
        [error(429, "rate_limit_exceeded"), error(500, None), "drop", "stall"],
    )
    server.fault = lambda request: rng.choice(faults) if rng.random() < 0.2 else None
    server.answer = lambda text, images: text.splitlines()[1]
    system = ChainOfImages(
        drawer=ScriptedDrawer(SVG), size=16, vlm=make(kind, server, timeout=1, max_retries=1)
    )
    results = system.run_many(map(str, range(500)), concurrency=16)
    failed = [isinstance(result, ChainOfImagesError) for result in results]
    own = [r.partial.question if bad else r.answer for r, bad in zip(results, failed, strict=True)]
    assert own == list(map(str, range(500))) and 0 < sum(failed) < 100


def test_the_current_image_model_is_the_default(server):
    imaginer = OpenAIImages(base_url=f"{server.url}/v1", api_key=KEY, quality="low")
    check_imaginer(imaginer)
    assert imaginer.imagine("A hill.").getpixel((0, 0)) == (0, 128, 0)
    assert server.requests[-1].body == {
        "model": "gpt-image-2.6-flare",
        "prompt": "A hill.",
        "quality": "low",
    }


@pytest.mark.parametrize("form", [None, "url"])
def test_dalle_3_works_in_full(server, form):
    client = httpx.Client(headers={"x-secret": KEY}, params={"token": KEY}, cookies={"a": KEY})
    options = {"size": "1792x1024", "quality": "hd", "style": "natural", "response_format": form}
    imaginer = make(OpenAIImages, server, "dall-e-3", client=client, **options)
    with pytest.raises(ChainOfImagesError, match="takes 4,000"):
        imaginer.imagine("x" * 4001)
    assert imaginer.imagine("x" * 4000).info["revised_prompt"].startswith("A vivid")
    assert len(server.requests) == (2 if form else 1)
    assert all(KEY not in f"{r.path}{r.headers}" for r in server.requests[1:])


def test_downloads_are_bounded(server, monkeypatch):
    monkeypatch.setattr(_http, "MAX_BODY_BYTES", 2**20)
    imaginer = make(OpenAIImages, server, "dall-e-3", response_format="url")
    for script, message in {
        (None, b"x" * 2**21): "more than 1 MiB",
        (None, b"text"): "corrupt picture",
        (b'{"data": [{"url": "file:///picture.png"}]}',): "not HTTP",
    }.items():
        server.script = [body and (200, body, {}) for body in script]
        with pytest.raises(ChainOfImagesError, match=message):
            imaginer.imagine("A hill.")


@pytest.mark.parametrize("model", ["dall-e-3", "gpt-image-2.6-sunburst"])
@pytest.mark.parametrize("path", ["/v1", "/openai/deployments/d?api-version=1"])
def test_a_policy_refusal_is_named(server, model, path):
    with pytest.raises(ChainOfImagesError, match="content policy"):
        make(OpenAIImages, server, model, base_url=server.url + path).imagine(
            "Something forbidden."
        )


def test_the_retirement_of_dalle_3_is_explained(server):
    server.offers_dalle = False
    with pytest.raises(ChainOfImagesError, match=r"retired.*gpt-image"):
        make(OpenAIImages, server, "dall-e-3").imagine("A hill.")


def test_a_placeholder_key_is_not_cut_from_replies(server):
    server.script = [(200, {"choices": [{"message": {"content": "Ask me anything."}}]}, {})]
    assert make(OpenAIChat, server, api_key="anything").chat(HELLO).text == "Ask me anything."


@pytest.mark.parametrize("where", ["api_key", "query", "extra"])
def test_an_echoed_key_stays_out_of_errors(server, where):
    secret = "sk-live/0123456789+abcdef"
    options = {
        "api_key": {"api_key": secret},
        "query": {"base_url": f"{server.url}/v1?key={quote(secret, safe='')}"},
        "extra": {"extra": {"api_key": secret}},
    }
    echo = json.dumps({"detail": [secret, quote(secret, safe="")]}).replace("/", "\\/")
    server.script = [(400, echo.encode(), {})]
    vlm = make(OpenAIChat, server, **options[where])
    with pytest.raises(ChainOfImagesError) as caught:
        vlm.chat(HELLO)
    assert "0123456789" not in "".join(traceback.format_exception(caught.value)) + repr(vlm)


def test_forked_children_get_their_own_answers(server):
    server.answer = lambda text, images: text
    code = f"""
import os
from chainofimages import Message
from chainofimages.vlms import OpenAIChat
vlm = OpenAIChat("m", base_url="{server.url}/v1", api_key="{KEY}", timeout=20)
def own(name):
    return all(vlm.chat([Message("user", f"{{name}} {{n}}")]).text == f"{{name}} {{n}}" for n in range(30))
own("parent")
children = [os.fork() or os._exit(not own(name)) for name in "abc"]
print([os.waitpid(child, 0)[1] for child in children])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[0, 0, 0]\n"


@pytest.mark.parametrize("reply", ["stall", error(429, "busy", headers={"retry-after": "100"})])
def test_the_runs_timeout_bounds_a_request(kind, server, reply):
    server.script = [reply] * 3
    with pytest.raises(ChainOfImagesError, match="timeout"):
        ChainOfImages(vlm=make(kind, server), timeout=0.5).run("Why?")
    assert len(server.requests) == 1


@pytest.mark.parametrize("reason", ["length", "max_tokens", "model_length", "abort", "error"])
def test_a_reply_that_broke_off_is_no_answer(server, reason):
    server.script = [
        (200, {"choices": [{"message": {"content": "1"}, "finish_reason": reason}]}, {})
    ]
    with pytest.raises(ChainOfImagesError, match=r"cut off|broke off"):
        make(OpenAIChat, server).chat(HELLO)


def test_a_photo_is_sent_at_about_its_own_size_and_a_sliver_is_padded(kind, server):
    file, seen = io.BytesIO(), []
    Image.effect_noise((1500, 1000), 20).convert("RGB").save(file, "JPEG", quality=85)
    server.answer = lambda text, images: (seen.extend(images), "Answer: 1")[1]
    images = [file.getvalue(), Image.new("RGB", (900, 2), "red")]
    ChainOfImages(vlm=make(kind, server)).run("What?", images=images)
    assert int(server.requests[0].headers["content-length"]) < 1.6 * len(file.getvalue())
    assert seen[0].format == "JPEG" and min(seen[1].size) >= 28


def test_the_conversations_start_is_marked_for_anthropics_cache(server):
    server.answer = lambda text, images: "Answer: 1" if images else SVG
    ChainOfImages(vlm=make(AnthropicChat, server)).run("What?")
    first, second = (request.body["messages"][0] for request in server.requests)
    assert first == second and "cache_control" in first["content"][-1]
