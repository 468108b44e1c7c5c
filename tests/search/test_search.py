"""`find` and `SearchDrawer`, on PDFs and on real OCR."""

import pytest
from helpers import RED
from pdfs import box, pdf, text

from chainofimages import Chain, ChainOfImages, CloseUp, DrawingError, Find, Sketchpad
from chainofimages._inputs.documents import ocr
from chainofimages.drawers import SearchDrawer
from chainofimages.testing import ScriptedVLM

FILLER = "".join(
    text(f"The parties to this contract accept clause {n} of the terms.", y=y)
    for n, y in enumerate(range(60, 300, 20))
)
CONTRACT = pdf(
    FILLER,
    FILLER + text("Certificate of confor-", y=600) + text("mity, café, invoice 4711", y=614),
    FILLER + text("I agree to the arbitration", y=700) + box(500, 690, 12, 12),
    FILLER + box(150, 330, 300, 380) + text("Figure 3: Rainfall", y=730),
    FILLER + text("See the arbitration rules", y=400),
)


def has_red(image):
    return RED in {colour for _, colour in image.getcolors(10**6)}


@pytest.mark.parametrize(
    ("words", "page", "down"),
    [
        ("i AGREE to the", 3, 700),
        ("certiﬁcate of conformity", 2, 600),
        ("cafe invoice", 2, 614),
        ("certificote", 2, 600),
        ("4711", 2, 614),
    ],
)
def test_words_are_found_however_they_are_typed(words, page, down):
    region = Sketchpad(images=[CONTRACT]).add(Find(words)).region
    assert region.page == page and region.top < down / 800 < region.bottom < region.top + 0.5


def test_the_close_up_shows_the_rest_of_the_row_and_the_figure_above():
    pad = Sketchpad(images=[CONTRACT])
    assert has_red(pad.add(Find("I agree")).image)
    assert pad.add(Find("Figure 3")).region.top < 330 / 800


def test_the_caption_lists_the_other_places():
    assert "on page 5" in Sketchpad(images=[CONTRACT]).add(Find("arbitration")).caption


@pytest.mark.parametrize("words", ["helicopter", "invoice 4712", "?!"])
def test_no_match_is_advice(words):
    pad = Sketchpad(images=[CONTRACT])
    with pytest.raises(DrawingError, match="words"):
        pad.add(Find(words))
    assert not pad.steps


def test_words_on_a_turned_page_are_where_they_are_shown():
    region = (
        Sketchpad(images=[pdf(FILLER + text("Signature", y=700), page_keys="/Rotate 90")])
        .add(Find("signature"))
        .region
    )
    assert region.left < 100 / 800 < region.right < 0.7


def test_a_prompted_model_finds_words():
    vlm = ScriptedVLM('Let me look.\nFind: "I agree"', "Answer: ticked")
    chain = ChainOfImages(vlm=vlm).run("Is the box ticked?", images=[CONTRACT])
    assert chain.answer == "ticked" and has_red(vlm.calls[1][-1].images[0])


def searched(question, document=CONTRACT, **options):
    vlm = ScriptedVLM("Answer: 1")
    chain = ChainOfImages(drawer=SearchDrawer(**options), vlm=vlm).run(question, images=[document])
    return chain, vlm.calls[0][-1].text


def test_the_questions_rarer_words_choose_the_place():
    chain, asked = searched("In this contract, is the box beside 'I agree' ticked?")
    assert {step.region.page for step in chain.steps} == {3} and has_red(chain.steps[0].image)
    assert "I agree to the arbitration" in asked
    assert "arbitration" not in searched("Is 'I agree' ticked?", keep_text=False)[1]


def test_one_word_picks_the_page_and_another_the_place():
    bills = [
        text(shop, y=60) + text(f"Total {total}", y=740) + text("Thanks", x=500, y=400)
        for shop, total in (("Acme Tools", 12), ("Birch Bakery", 34))
    ]
    _, asked = searched("What is the total at Birch Bakery?", pdf(*bills))
    assert "Total 34" in asked and "Total 12" not in asked


def test_with_no_match_the_print_is_shown_without_its_margins():
    chain, _ = searched("Who won?", pdf(FILLER))
    assert chain.steps and all(
        0.05 < step.region.left < step.region.bottom < 0.4 for step in chain.steps
    )


def test_a_scan_is_recognised_once(monkeypatch):
    page = pdf(text("Corner shop", y=80, size=24) + text("Total 12.50", y=700, size=24))
    scan = Sketchpad(images=[page]).add(CloseUp(0, 0, 1, 1)).image.resize((600, 800))
    calls, recognise = [], ocr._lines_of
    monkeypatch.setattr(ocr, "_lines_of", lambda image: calls.append(image) or recognise(image))
    assert "12.50" in searched("What is the total?", scan)[1]
    assert Sketchpad(images=[scan]).add(Find("corner shop")).region.top < 0.1
    assert len(calls) == 1


def test_the_page_shows_each_close_up_on_its_own_page():
    chain = ChainOfImages(drawer=SearchDrawer()).run("Rainfall?", images=[CONTRACT])
    loaded = Chain.from_dict(chain.to_dict())
    assert loaded == chain and has_red(loaded.steps[0].page)
    before, after = loaded.to_html().split('alt="Page 4"')
    assert 'class="outline"' in after and 'class="outline"' not in before


def test_dust_and_shadows_do_not_widen_a_close_up():
    dust = "".join(box(x, y, 1, 1, (0, 0, 0)) for x, y in [(20, 90), (500, 300), (530, 640)])
    shadow = box(570, 0, 50, 850, (0.3, 0.3, 0.3))
    clean, dirty = (
        Sketchpad(images=[pdf(FILLER + marks)]).add(Find("clause 5")).region
        for marks in ("", dust + shadow)
    )
    assert (dirty.left, dirty.right) == pytest.approx((clean.left, clean.right), abs=0.02)


@pytest.mark.parametrize(
    ("images", "expected"),
    [
        ([pdf(text("Rainfall", y=99))], "a close-up"),
        ([CONTRACT], "a close-up of page 4"),
        ([pdf(FILLER), CONTRACT], "a close-up of attachment:1, page 4"),
    ],
)
def test_a_caption_says_only_which_page_a_close_up_is_of(images, expected):
    vlm = ScriptedVLM("Answer: 1")
    ChainOfImages(drawer=SearchDrawer(keep_text=False), vlm=vlm).run("Rainfall?", images=images)
    assert vlm.calls[0][-1].parts[0] == f"Picture 1, {expected}:"


def test_a_page_that_the_question_names_is_shown():
    chain = ChainOfImages(drawer=SearchDrawer()).run("What is on page 5?", images=[CONTRACT])
    assert {step.region.page for step in chain.steps} == {5}


def test_a_follow_up_that_matches_nothing_adds_no_pictures():
    system = ChainOfImages(drawer=SearchDrawer(), vlm=lambda messages: "Answer: red")
    first = system.run("Rainfall?", images=[CONTRACT])
    assert first.steps and not system.run("And what colour is it?", history=first).steps


def bill(shop, label):
    return text(shop, y=30) + FILLER + text(f"{label} 12.50", y=700)


BILLS = pdf(bill("Alder Bakery", "Total"), bill("Birch Garage", "Total"), bill("Cedar Inn", "Due"))


def test_a_heading_picks_the_page_and_the_other_words_the_place():
    chain = ChainOfImages(drawer=SearchDrawer()).run("Total at Birch Garage?", images=[BILLS])
    (total,) = chain.steps
    assert total.region.page == 2 and "Total 12.50" in total.words


def test_a_heading_is_shown_last_if_the_question_speaks_of_more_than_the_print():
    question = "Is the logo of Birch Garage larger than its total?"
    chain = ChainOfImages(drawer=SearchDrawer()).run(question, images=[BILLS])
    total, heading = chain.steps
    assert total.region.page == 2 and "Total 12.50" in total.words
    assert heading.region.top < 30 / 800 and not heading.words


def test_the_page_under_a_heading_is_shown_in_bands_if_it_lacks_the_other_words():
    chain = ChainOfImages(drawer=SearchDrawer()).run("Total at Cedar Inn?", images=[BILLS])
    assert {step.region.page for step in chain.steps} == {3}
    assert "Due 12.50" in chain.steps[-1].words


def test_a_heading_is_shown_if_no_other_word_is_printed():
    chain = ChainOfImages(drawer=SearchDrawer()).run("What logo has Cedar Inn?", images=[BILLS])
    (step,) = chain.steps
    assert "Cedar Inn" in step.words
