import subprocess
import sys

import pytest
from helpers import SVG, drawn
from servers import KEY

from chainofimages import ChainOfImages
from chainofimages.imaginers import CachedImaginer, OpenAIImages
from chainofimages.testing import check_imaginer, check_vlm
from chainofimages.vlms import CachedVLM, OpenAIChat


def test_processes_share_a_cache_that_replays_with_no_key(server, tmp_path, monkeypatch):
    url, question = f"{server.url}/v1", "A cat sits. Where?"
    command = [sys.executable, "-m", "chainofimages", "ask", question, "--cache", tmp_path]
    command += ["--vlm", "openai:m", "--imaginer", "openai:dall-e-3", "--base-url", url]
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert [process.wait() for process in [subprocess.Popen(command) for _ in range(3)]] == [0] * 3
    monkeypatch.delenv("OPENAI_API_KEY")
    server.requests.clear()
    chain = ChainOfImages(
        imaginer=CachedImaginer(OpenAIImages("dall-e-3", base_url=url), tmp_path),
        vlm=CachedVLM(OpenAIChat("m", base_url=url), tmp_path),
    ).run(question)
    assert chain.answer == "1 pictures" and "vivid" in chain.steps[0].image.info["revised_prompt"]
    assert server.requests == [] and len(list(tmp_path.iterdir())) == 2


def test_other_pictures_or_settings_miss(server, tmp_path):
    options = {"base_url": f"{server.url}/v1", "api_key": KEY}
    for svg, extra in [(SVG, {}), (SVG, {}), (SVG.replace("red", "blue"), {}), (SVG, {"seed": 1})]:
        drawn(svg, vlm=CachedVLM(OpenAIChat("m", extra=extra, **options), tmp_path))
    assert len(server.requests) == 3
    check_vlm(CachedVLM(OpenAIChat("m", **options), tmp_path))
    check_imaginer(CachedImaginer(OpenAIImages(**options), tmp_path))


def test_a_backend_that_hides_its_settings_needs_a_name(tmp_path):
    with pytest.raises(TypeError, match="name="):
        CachedVLM(lambda messages: "a", tmp_path)
    answers = [drawn(vlm=CachedVLM(lambda _, a=a: a, tmp_path, name="mine")).answer for a in "ab"]
    assert answers == ["a", "a"]
