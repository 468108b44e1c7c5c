import io
import json
import zipfile
from dataclasses import replace

import anthropic
import openai
import pytest
from helpers import SVG, drawn
from PIL import Image
from servers import KEY

from chainofimages import Chain, ChainOfImagesError, CloseUp, Reply, Scene, Usage
from chainofimages.testing import StandInImaginer

HOSTILE = "</pre></title><script>alert(1)</script><img src=x onerror=alert(2)> \ud800"


@pytest.fixture
def chain():
    last = Reply("Answer: 41", usage=Usage(output_tokens=3), warnings=("Careful.",))
    chain = drawn(
        f"I guess 41. {SVG}",
        CloseUp(0, 0, 0.5, 0.5),
        Scene("a cat"),
        last,
        imaginer=StandInImaginer(),
    )
    chain.steps[2].image.info["revised_prompt"] = "a grey cat"
    return replace(chain, images=(Image.new("RGB", (3, 2), "teal"),))


def test_a_saved_chain_opens_whole(chain, tmp_path):
    chain = replace(chain, question=HOSTILE)
    chain.save(tmp_path / "a.chain")
    assert Chain.load(tmp_path / "a.chain") == chain


def test_a_failed_save_keeps_the_old_file(chain, tmp_path):
    chain.save(tmp_path / "a.chain")
    with pytest.raises(ValueError, match="serialize"):
        replace(chain, answer=object()).save(tmp_path / "a.chain")
    assert Chain.load(tmp_path / "a.chain") == chain and len(list(tmp_path.iterdir())) == 1


def test_damage_anywhere_is_reported_or_harmless(chain, tmp_path):
    path = tmp_path / "a.chain"
    chain.save(path)
    data, reported = path.read_bytes(), 0
    for at in range(0, len(data), 29):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]):
            path.write_bytes(damaged)
            try:
                assert Chain.load(path) == chain
            except ChainOfImagesError as error:
                assert "damaged" in str(error)
                reported += 1
    assert reported > len(data) / 29


def test_a_newer_version_says_so(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.chain", "w") as archive:
        archive.writestr("chain.json", json.dumps({"format": "chainofimages.chain", "version": 99}))
    with pytest.raises(ChainOfImagesError, match="newer version"):
        Chain.load(tmp_path / "a.chain")


def test_the_official_clients_take_the_messages(chain, server):
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY)
    reply = client.chat.completions.create(model="m", messages=chain.to_messages())
    assert reply.choices[0].message.content == "Answer: 4 pictures"
    client = anthropic.Anthropic(base_url=server.url, api_key=KEY)
    reply = client.messages.create(
        model="m", max_tokens=9, messages=chain.to_messages(format="anthropic")
    )
    assert reply.content[1].text == "Answer: 4 pictures"
    parts = chain.to_messages(format="transformers")[0]["content"]
    assert "41" not in "".join(part.get("text", "") for part in parts)


def test_the_page_is_offline_and_text_stays_text(chain, tmp_path, browse):
    step = replace(chain.steps[0], text=HOSTILE, warnings=(HOSTILE,))
    chain = replace(chain, question=HOSTILE, answer=HOSTILE, steps=(step, *chain.steps[1:]))
    chain.to_html(tmp_path / "page.html")
    (tmp_path / "cell.html").write_text(chain._repr_html_(), encoding="utf-8")
    for name in ("page.html", "cell.html"):
        page = browse(tmp_path / name, width=375)
        assert page.inner_text("body").count("<script>alert(1)</script>") == 4
        assert page.evaluate("[...document.images].map(i => i.naturalWidth)") == [3, 100, 100, 64]
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert set(page.seen) <= {"file", "data"} and "Careful." in page.inner_text("body")


def test_a_small_file_cannot_unpack_to_a_vast_picture(tmp_path):
    drawn(SVG).save(tmp_path / "a.chain")
    Image.new("1", (9000, 9000)).save(vast := io.BytesIO(), "PNG")
    with (
        zipfile.ZipFile(tmp_path / "a.chain") as old,
        zipfile.ZipFile(tmp_path / "b.chain", "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, vast.getvalue() if name.endswith(".png") else old.read(name))
    with pytest.raises(ChainOfImagesError, match="unpack"):
        Chain.load(tmp_path / "b.chain")
