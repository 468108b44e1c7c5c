"""No key goes astray, nothing paid for is lost, and a reply that broke off is no answer."""

import base64
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from helpers import SVG, drawn
from PIL import Image
from servers import KEY, png

from chainofimages import (
    ChainOfImages,
    ChainOfImagesError,
    LimitError,
    Message,
    ServiceError,
    Usage,
)
from chainofimages.imaginers import CachedImaginer, OpenAIImages
from chainofimages.testing import ScriptedVLM, StandInImaginer
from chainofimages.vlms import AnthropicChat, CachedVLM, OpenAIChat

HELLO = [Message("user", "Hello")]


def client(answer):
    """It reaches no network: `answer` makes each response."""
    return httpx.Client(transport=httpx.MockTransport(answer))


def completion(reason="stop", **more):
    return httpx.Response(
        200,
        json={"choices": [{"message": {"content": "Answer: 4"}, "finish_reason": reason}]} | more,
    )


@pytest.mark.parametrize(
    ("kind", "url", "sent"),
    [
        (OpenAIChat, "https://api.openai.com/v1", "openai-key"),
        (OpenAIChat, "http://localhost:8000/v1", "openai-key"),
        (OpenAIChat, "https://gateway.example/v1", "openai-key"),
        (OpenAIChat, "https://mine.services.ai.azure.com/openai/v1", "azure-key"),
        (OpenAIChat, "http://api.openai.com/v1", None),
        (OpenAIChat, "https://api.openai.com.example/v1", None),
        (AnthropicChat, "https://api.anthropic.com", "anthropic-key"),
        (AnthropicChat, "https://gateway.example", None),
    ],
)
def test_a_key_from_the_environment_goes_only_where_it_belongs(monkeypatch, kind, url, sent):
    keys = {
        "OPENAI_API_KEY": "openai-key",
        "AZURE_OPENAI_API_KEY": "azure-key",
        "ANTHROPIC_API_KEY": "anthropic-key",
    }
    for name, value in (keys | {"OPENAI_BASE_URL": "https://gateway.example/v1"}).items():
        monkeypatch.setenv(name, value)
    requests = []
    vlm = kind(
        "m",
        base_url=url,
        client=client(lambda request: requests.append(request) or httpx.Response(401, json={})),
    )
    with pytest.raises(ServiceError, match="api_key="):
        vlm.chat(HELLO)
    assert [key for key in keys.values() if key in str(requests[0].headers.raw)] == (
        [sent] if sent else []
    )


@pytest.mark.parametrize(
    "reason", ["length", "token_limit", "guardrail_intervened", "pause_turn", "never_heard_of"]
)
def test_a_reply_that_broke_off_is_kept_and_counted_but_is_no_answer(reason):
    usage = {"prompt_tokens": 11, "completion_tokens": 7}
    with pytest.raises(ChainOfImagesError, match=reason) as raised:
        drawn(
            SVG,
            vlm=OpenAIChat(
                "m", api_key=KEY, client=client(lambda request: completion(reason, usage=usage))
            ),
        )
    partial = raised.value.partial
    assert (partial.answer, partial.reply, partial.usage) == (
        None,
        "Answer: 4",
        Usage(input_tokens=11, output_tokens=7),
    )


def test_the_users_own_images_are_not_dropped_to_fit_a_host():
    options = {
        "base_url": "https://api.groq.com/openai/v1",
        "api_key": KEY,
        "client": client(lambda request: completion()),
    }
    images = [Image.new("RGB", (40, 40))] * 6
    with pytest.raises(LimitError, match="takes 5"):
        ChainOfImages(vlm=OpenAIChat("m", **options)).run("What?", images=images)
    assert (
        ChainOfImages(vlm=OpenAIChat("m", max_images=5, **options))
        .run("What?", images=images)
        .answer
        == "4"
    )


def test_two_deployments_are_two_backends():
    one, other = (
        OpenAIChat("m", base_url=f"http://localhost/v1?deployment={name}") for name in "ab"
    )
    assert repr(one) != repr(other)


def test_a_cache_that_cannot_be_written_keeps_the_paid_result(tmp_path):
    (tmp_path / "file").touch()
    reply = CachedVLM(ScriptedVLM("Answer: 4"), tmp_path / "file").chat(HELLO)
    assert reply.text == "Answer: 4" and "Cannot write" in reply.warnings[0]


def test_threads_that_want_one_scene_pay_for_it_once(tmp_path):
    painter, together = StandInImaginer(), threading.Barrier(6)
    cached = CachedImaginer(painter, tmp_path)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: (together.wait(), cached.imagine("A cow.")), range(6)))
    assert painter.prompts == ["A cow."]


def test_an_image_request_that_timed_out_is_not_paid_for_again():
    requests = []

    def time_out(request):
        requests.append(request)
        raise httpx.ReadTimeout("no reply")

    with pytest.raises(ChainOfImagesError):
        OpenAIImages(api_key=KEY, client=client(time_out)).imagine("A cow.")
    assert len(requests) == 1


def test_a_scene_may_come_as_a_data_url_and_its_tokens_count():
    url = f"data:image/png;base64,{base64.b64encode(png()).decode()}"
    body = {"data": [{"url": url}], "usage": {"input_tokens": 5, "output_tokens": 200}}
    imaginer = OpenAIImages(
        api_key=KEY, client=client(lambda request: httpx.Response(200, json=body))
    )
    assert ChainOfImages(imaginer=imaginer).run("A cow.").usage == Usage(
        input_tokens=5, output_tokens=200
    )


def test_saving_keeps_a_files_permissions_and_follows_a_link(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    drawn(SVG).save(tmp_path / "link")
    status = (tmp_path / "private").stat()
    assert (tmp_path / "link").is_symlink() and status.st_mode & 0o777 == 0o600 and status.st_size
