"""Scans and photos, with real OCR."""

import io

import pdfs
import pytest
from pdfs import pdf, text
from PIL import Image, ImageDraw

from chainofimages import Chain, ChainOfImages, CloseUp, Find, Sketchpad
from chainofimages._core.memory_cache import MemoryCache
from chainofimages._documents import ocr
from chainofimages.drawers import SearchDrawer


def scan(*lines):
    page = pdf("".join(text(line, y=80 + 60 * n, size=24) for n, line in enumerate(lines)))
    return Sketchpad(images=[page]).add(CloseUp(0, 0, 0.7, 0.4)).image.resize((420, 320))


@pytest.mark.parametrize("turn", [0, 90, 180])
def test_a_page_is_read_and_shown_upright(turn):
    image = scan("Corner shop receipt", "Deposit paid", "900").rotate(turn, expand=True)
    step = Sketchpad(images=[image]).add(Find("900"))
    assert step.region.rotate == turn and "900" in step.words


def test_a_saved_chain_keeps_what_was_recognised(tmp_path, monkeypatch):
    scan("Harbour garage", "Total 12.50").save(content := io.BytesIO(), "PDF")
    system = ChainOfImages(drawer=SearchDrawer(), vlm=lambda messages: "Answer: 1")
    first = system.run("What is the total?", images=[content.getvalue()])
    assert "12.50" in first.steps[0].words
    first.save(tmp_path / "a.chain")

    monkeypatch.setattr(ocr, "_pages", MemoryCache(most=8))  # as in a new process
    monkeypatch.setattr(ocr, "_recognised", lambda *_: pytest.fail("It was recognised again."))
    loaded = Chain.load(tmp_path / "a.chain")
    assert loaded.recognised == first.recognised
    assert not system.run("Which garage is it?", history=loaded).warnings


def test_neither_a_typed_stamp_nor_a_table_of_contents_ends_the_search_of_a_scan():
    pages = []
    for words in ("Contents: Notice period", "Keys", "The notice period is 90 days"):
        image = Image.new("L", (600, 500), 255)
        ImageDraw.Draw(image).text((40, 60), words, 0, font_size=26)
        pages.append(pdfs.picture(image))
    stamp = pdfs.text("Signed electronically, envelope 77B0-4D52-A1C3-9E5D0B6F4A21", y=780)
    names = "/XObject<</P0 4 0 R/P1 5 0 R/P2 6 0 R>>"
    scan = pdfs.pdf(
        *(pdfs.placed(f"P{n}", height=500) + stamp for n in range(3)), resources=names, more=pages
    )
    chain = ChainOfImages(drawer=SearchDrawer(pages=2)).run(
        "What is the notice period?", images=[scan]
    )
    assert any("90 days" in step.words for step in chain.steps)
