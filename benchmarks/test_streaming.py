"""Streamed text and `chainofimages serve`, against a server on loopback that paces its words."""

import asyncio
import socket
import statistics
import subprocess
import sys
import time

import httpx
import openai
import psutil
import pytest
from servers import KEY, Server
from timing import ratio

from chainofimages import ChainOfImages, Text
from chainofimages.vlms import OpenAIChat

FIRST_WORD, PACE = 0.2, 0.02  # seconds, as a fast hosted model has them
WORDS = " ".join(["and so on"] * 6)
HI = [{"role": "user", "content": "hi"}]


@pytest.fixture
def upstream():
    """Its reply starts with the last word that it was sent."""
    with Server() as server:
        server.pace = PACE
        server.answer = lambda text, _: time.sleep(FIRST_WORD) or f"{text.split()[-1]} {WORDS}"
        yield server


@pytest.fixture
def served(upstream, monkeypatch):
    """The real command, in a process of its own. Gives its base URL and that process."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = ["--vlm", "openai:m", "--base-url", f"{upstream.url}/v1", "--port", str(port)]
    command = [sys.executable, "-m", "chainofimages", "serve", *flags]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        with httpx.Client(transport=httpx.HTTPTransport(retries=7)) as patient:
            patient.get(f"http://127.0.0.1:{port}/v1/models")
        yield f"http://127.0.0.1:{port}/v1", process
        process.kill()


def words_of(client):
    with client.chat.completions.create(model="m", messages=HI, stream=True) as chunks:
        yield from filter(None, (chunk.choices[0].delta.content for chunk in chunks))


def test_the_first_words_come_as_soon_as_with_the_official_client(upstream, show):
    address = {"base_url": f"{upstream.url}/v1", "api_key": KEY}
    system, client = (
        ChainOfImages(vlm=OpenAIChat("m", **address), chat=True),
        openai.OpenAI(**address),
    )

    def wait_for_the_first(pieces):
        start = time.perf_counter()
        first = next(pieces)
        waited = time.perf_counter() - start
        pieces.close()
        assert isinstance(first, Text | str)
        return waited

    cost = statistics.median(
        wait_for_the_first(system.stream("hi", text=True)) / wait_for_the_first(words_of(client))
        for _ in range(15)
    )
    show(f"The first words: {cost:.2f}× the official client's time (median of 15)")
    assert cost <= 1.1


def test_a_turn_with_no_drawing_costs_little(upstream, served, show):
    ours, direct = (
        openai.OpenAI(base_url=url, api_key=KEY) for url in (served[0], f"{upstream.url}/v1")
    )
    cost = ratio(lambda: list(words_of(ours)), lambda: list(words_of(direct)), 9)
    show(f"A whole turn through serve: {cost:.2f}× its time directly (median of 9)")
    assert cost <= 1.1


def test_64_streams_stay_apart_and_memory_stays_flat(upstream, served, show):
    url, process = served

    async def converse(client, names):
        for name in names:
            asked = [{"role": "user", "content": name}]
            chunks = await client.chat.completions.create(model="m", messages=asked, stream=True)
            pieces = [chunk.choices[0].delta.content or "" async for chunk in chunks]
            assert "".join(pieces) == f"{name} {WORDS}"

    async def megabytes_after(rounds):
        async with openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0) as client:
            callers = ([f"c{caller}r{n}" for n in range(rounds)] for caller in range(64))
            await asyncio.gather(*(converse(client, names) for names in callers))
        return process.memory_info().rss / 1e6

    warm, later = asyncio.run(megabytes_after(4)), asyncio.run(megabytes_after(32))
    show(f"64 streams at once: {warm:.0f} MB after 256 requests, {later:.0f} MB after 2,048 more")
    assert later <= 1.1 * warm
