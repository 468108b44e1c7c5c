"""Scans and photos, with real OCR."""

import io

import pytest
from pdfs import pdf, text

from chainofimages import Chain, ChainOfImages, CloseUp, Find, Sketchpad
from chainofimages._inputs.documents import ocr
from chainofimages._inputs.documents.remembered import Remembered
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

    monkeypatch.setattr(ocr, "_pages", Remembered(most=8))  # as in a new process
    monkeypatch.setattr(ocr, "_recognised", lambda *_: pytest.fail("It was recognised again."))
    loaded = Chain.load(tmp_path / "a.chain")
    assert loaded.recognised == first.recognised
    assert not system.run("Which garage is it?", history=loaded).warnings
