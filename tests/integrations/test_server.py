"""`create_app` under uvicorn, through the official client and LangChain's."""

import asyncio
import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest
from helpers import SVG
from langchain_openai import ChatOpenAI
from pdfs import pdf, text
from pydantic import BaseModel
from servers import KEY, error, png, serving

from chainofimages import ChainOfImages
from chainofimages._cli import main
from chainofimages.drawers import SearchDrawer
from chainofimages.integrations.server import _app, create_app
from chainofimages.testing import ScriptedVLM
from chainofimages.vlms import OpenAIChat

HI = [{"role": "user", "content": "Draw a dot."}]


@pytest.fixture
def system(server):
    server.answer = lambda text, images: "It is <b>red</b>." if images else f"Look. {SVG}"
    return ChainOfImages(
        vlm=OpenAIChat("m", base_url=f"{server.url}/v1", api_key=KEY, max_retries=0), chat=True
    )


@pytest.fixture
def url(system):
    with serving(create_app(system)) as address:
        yield f"{address}/v1"


@pytest.fixture
def ask(url):
    client = openai.OpenAI(base_url=url, api_key="the-clients-own", max_retries=0)
    return lambda messages=HI, **more: client.chat.completions.create(
        model="any", messages=messages, **more
    )


def test_a_reply_is_the_same_markdown_streamed_or_not(ask, server):
    whole = ask(temperature=0.7, max_tokens=5, user="ann", n=1)
    content = whole.choices[0].message.content
    assert content.startswith("Look.\n\n![Picture 1](data:image/png") and content.endswith(
        "&lt;b>red&lt;/b>."
    )
    *chunks, last = ask(stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == content
    assert last.usage.total_tokens == whole.usage.total_tokens == 36
    assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {KEY}"}

    ask(
        [
            {"role": "developer", "content": "Be brief."},
            *HI,
            {"role": "assistant", "content": content},
            *HI,
        ]
    )
    sent = server.requests[-1].body["messages"]
    assert (
        sent[0]["content"].startswith("Be brief.") and json.dumps(sent).count('"image_url": {') == 1
    )
    assert not any("base64" in turn["content"] for turn in sent)


def test_the_async_client_and_langchain(url):
    async def later():
        async with openai.AsyncOpenAI(base_url=url, api_key="x") as client:
            models = [model.id async for model in client.models.list()]
            chunks = await client.chat.completions.create(model=models[0], messages=HI, stream=True)
            return "".join([chunk.choices[0].delta.content or "" async for chunk in chunks])

    assert (
        asyncio.run(later())
        == ChatOpenAI(model="any", base_url=url, api_key="x").invoke("Draw a dot.").content
    )


def test_a_schema_gives_that_json_and_nothing_else(url, server):
    class Dot(BaseModel):
        colour: str

    class Dots(BaseModel):
        dots: list[Dot]

    replies = iter([SVG, '{"dots": 1}', 'Here: {"dots": [{"colour": "red"}]}'])
    server.answer = lambda text, images: next(replies)
    parsed = openai.OpenAI(base_url=url, api_key="x").chat.completions.parse(
        model="any", messages=HI, response_format=Dots
    )
    assert parsed.choices[0].message.parsed.dots[0].colour == "red"

    server.answer = lambda text, images: "Some dots."
    with pytest.raises(openai.UnprocessableEntityError, match="response_format"):
        openai.OpenAI(base_url=url, api_key="x").chat.completions.parse(
            model="any", messages=HI, response_format=Dots
        )


def test_an_earlier_pdf_can_still_be_searched():
    vlm = ScriptedVLM("Ninety.")
    data = base64.b64encode(pdf(text("Keys"), text("The notice is 90 days"))).decode()
    file = {
        "type": "file",
        "file": {"filename": "lease.pdf", "file_data": f"data:application/pdf;base64,{data}"},
    }
    messages = [
        {"role": "user", "content": [file]},
        {"role": "assistant", "content": "Ask."},
        {"role": "user", "content": "What notice?"},
    ]
    with serving(create_app(ChainOfImages(drawer=SearchDrawer(), vlm=vlm, chat=True))) as address:
        httpx.post(f"{address}/v1/chat/completions", json={"messages": messages}).raise_for_status()
    assert "90 days" in vlm.calls[0][-1].text and "lease.pdf" in vlm.calls[0][-1].text


def picture(url):
    return {
        "messages": [
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}
        ]
    }


def test_what_is_not_supported_is_a_400_and_nothing_is_fetched(url, server, tmp_path):
    (tmp_path / "a.png").write_bytes(png())
    remote = {
        "type": "json_schema",
        "json_schema": {"schema": {"$ref": f"{server.url}/files/picture.png"}},
    }
    bodies = [
        {"messages": HI, "tools": [{"type": "function"}]}, {"messages": HI, "n": 2}, {"messages": []}, {"messages": [4]}, [],
        picture(f"{server.url}/files/picture.png"), picture(str(tmp_path / "a.png")), picture("data:image/png;base64,AAAA"),
        {"messages": HI, "response_format": remote},
    ]  # fmt: skip
    for body in bodies:
        response = httpx.post(f"{url}/chat/completions", json=body)
        assert response.status_code == 400 and response.json()["error"]["message"], body
    assert not any("files" in request.path for request in server.requests)


@pytest.mark.parametrize(("upstream", "status"), [(401, 424), (400, 424), (429, 429), (503, 502)])
@pytest.mark.parametrize("stream", [False, True])
def test_a_failure_is_retried_only_where_that_can_help(ask, server, upstream, status, stream):
    server.script = [error(upstream, "no", f"Bad key {KEY}")]
    with pytest.raises(openai.APIStatusError) as caught:
        ask(stream=stream)
    assert (
        caught.value.status_code == status
        and KEY not in str(caught.value)
        and "127.0" not in str(caught.value)
    )


def test_a_withheld_answer_gives_its_cause_and_a_broken_stream_is_an_error(ask, server):
    server.answer = lambda text, images: (
        "Red." if images else SVG.replace("</svg>", "<video/></svg>")
    )
    content = ask().choices[0].message.content
    assert "There is no answer" in content and "damaged" in content and "Red." not in content
    server.breaks, server.answer = [3], lambda text, images: "one two three four"
    with pytest.raises(openai.APIError, match="failed"):
        list(ask(stream=True))


def test_a_page_in_a_browser_cannot_spend_the_key(url, system, server):
    def status(address=url, **options):
        return httpx.post(f"{address}/chat/completions", **options).status_code

    for headers in (
        {"host": "evil.test"},
        {"origin": "http://evil.test"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
    ):
        assert status(json={"messages": HI}, headers=headers) == 403
    assert (
        status(content=json.dumps({"messages": HI}), headers={"content-type": "text/plain"}) == 415
    )
    assert not server.requests
    with serving(create_app(system, allowed_hosts=["app.test"])) as address:
        assert (
            status(
                f"{address}/v1",
                json={"messages": HI},
                headers={"host": "app.test", "origin": "https://app.test"},
            )
            == 200
        )
    with serving(create_app(system, api_key="sesame")) as address:
        assert (
            status(f"{address}/v1", json={"messages": HI})
            == httpx.get(f"{address}/v1/models").status_code
            == 401
        )
        assert (
            status(
                f"{address}/v1", json={"messages": HI}, headers={"authorization": "Bearer sesame"}
            )
            == 200
        )


def test_the_command_needs_a_key_for_any_other_host(capsys, monkeypatch):
    monkeypatch.delenv("CHAINOFIMAGES_API_KEY", raising=False)
    assert main(["serve", "--host", "0.0.0.0", "--model", "geometry"]) == 1
    assert "CHAINOFIMAGES_API_KEY" in capsys.readouterr().err


def test_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(_app, "MAX_BODY_BYTES", 1000)
    monkeypatch.setattr(_app, "MAX_REQUESTS", 1)
    entered, leave = threading.Event(), threading.Event()

    def slow(messages):
        entered.set()
        leave.wait(20)
        return "Done."

    with (
        serving(create_app(ChainOfImages(vlm=slow, chat=True))) as address,
        ThreadPoolExecutor() as pool,
    ):
        address += "/v1/chat/completions"
        assert (
            httpx.post(
                address,
                content=iter([b" " * 600] * 2),
                headers={"content-type": "application/json"},
            ).status_code
            == 413
        )
        first = pool.submit(httpx.post, address, json={"messages": HI})
        assert entered.wait(20) and httpx.post(address, json={"messages": HI}).status_code == 429
        leave.set()
        assert first.result().status_code == 200


def test_a_client_that_hangs_up_cancels_its_run(ask, server):
    server.pace, server.answer = 0.2, lambda text, images: "word " * 500
    with ask(stream=True) as chunks:
        next(chunks)
    assert server.hung_up.wait(10)
