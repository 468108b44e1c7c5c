"""`Find`, `Search` and `SearchDrawer`, on PDFs with a text layer."""

import pytest
from helpers import RED
from pdfs import box, pdf, text

from chainofimages import (
    Chain,
    ChainOfImages,
    ChainOfImagesError,
    CloseUp,
    DrawingError,
    Find,
    Search,
    Sketchpad,
)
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


def test_the_close_up_shows_the_rest_of_the_row():
    pad = Sketchpad(images=[CONTRACT])
    assert has_red(pad.add(Find("I agree")).image)


@pytest.mark.parametrize(
    "words", ["helicopter", "invoice 4712", "certificate of conformity, café, invoice 12", "?!"]
)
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
    assert region.left < 100 / 800 < region.right < 0.8 and region.rotate == 270


def test_a_prompted_model_finds_words():
    vlm = ScriptedVLM('Let me look.\nFind: "I agree"', "Answer: ticked")
    chain = ChainOfImages(vlm=vlm).run("Is the box ticked?", images=[CONTRACT])
    assert chain.answer == "ticked" and has_red(vlm.calls[1][-1].images[0])


def searched(question, document=CONTRACT, **options):
    vlm = ScriptedVLM("Answer: 1")
    chain = ChainOfImages(drawer=SearchDrawer(**options), vlm=vlm).run(question, images=[document])
    return chain, vlm.calls[0][-1].text


def test_the_questions_words_choose_the_page():
    chain, asked = searched("In this contract, is the box beside 'I agree' ticked?")
    assert chain.steps[0].region.page == 3 and has_red(chain.steps[0].image)
    assert "I agree to the arbitration" in asked
    assert "arbitration" not in searched("Is 'I agree' ticked?", keep_text=False)[1]


def pages_shown(chain):
    return [step.region.page for step in chain.steps]


def test_a_short_document_is_shown_whole_with_its_best_page_first():
    bills = pdf(*(text(shop, y=60) + text("Total 12", y=740) for shop in ("Acme", "Birch", "Elm")))
    assert pages_shown(searched("What is the total at Birch?", bills)[0]) == [2, 1, 3]
    assert pages_shown(searched("What is the total at Birch?", bills, pages=1)[0]) == [2]


def test_with_no_match_the_print_is_shown_without_its_margins():
    chain, asked = searched("Who won?", pdf(FILLER))
    assert "no match" in asked and "no match" in chain.warnings[0]
    assert chain.steps and all(
        0.05 < step.region.left < step.region.bottom < 0.4 for step in chain.steps
    )


def test_the_page_shows_each_close_up_on_its_own_page():
    chain = ChainOfImages(drawer=SearchDrawer()).run("Rainfall?", images=[CONTRACT])
    loaded = Chain.from_dict(chain.to_dict())
    assert loaded == chain and has_red(loaded.steps[0].page)
    before, after = loaded.to_html().split('alt="Page 4"')
    assert 'class="outline"' in after and 'class="outline"' not in before


def test_dust_does_not_widen_a_close_up():
    dust = "".join(box(x, y, 1, 1, (0, 0, 0)) for x, y in [(20, 90), (500, 300), (530, 640)])
    clean, dirty = (
        Sketchpad(images=[pdf(FILLER + marks)]).add(Find("clause 5")).region for marks in ("", dust)
    )
    assert (dirty.left, dirty.right) == pytest.approx((clean.left, clean.right), abs=0.02)


@pytest.mark.parametrize(
    ("images", "expected"),
    [
        ([pdf(text("Rainfall", y=99))], "the page"),
        ([CONTRACT], "page 4"),
        ([pdf(FILLER), CONTRACT], "attachment:1, page 4"),
    ],
)
def test_a_caption_says_only_which_page_it_is(images, expected):
    vlm = ScriptedVLM("Answer: 1")
    ChainOfImages(drawer=SearchDrawer(keep_text=False), vlm=vlm).run("Rainfall?", images=images)
    assert vlm.calls[0][-1].parts[0] == f"Picture 1, {expected}:"


@pytest.mark.parametrize(
    ("question", "pages"),
    [
        ("What is on page 5?", [5]),
        ("Sum up pages 2-3.", [2, 3]),
        ("What is on slides 1 and 4?", [1, 4]),
    ],
)
def test_a_page_that_the_question_names_is_shown(question, pages):
    assert pages_shown(searched(question)[0]) == pages


def test_a_page_is_also_called_by_its_label():
    labels = "/PageLabels<</Nums[0<</S/r>> 4<</S/D/St 216>>]>>"
    book = pdf(*[FILLER] * 8, catalog_keys=labels)
    assert pages_shown(searched("What is on page iv?", book)[0]) == [4]
    assert pages_shown(searched("What is on page 217?", book)[0]) == [6]


def test_a_page_that_does_not_exist_is_named():
    chain, asked = searched("What is on page 90?")
    assert "Page 90 does not exist." in asked and "Page 90 does not exist." in chain.warnings


@pytest.mark.parametrize("label", ["Figure", "Abbildung"])
def test_a_figure_is_shown_before_the_prose_that_cites_it(label):
    citing = text(f"As {label} 2.1 shows, and we know from {label} 2.1, it rains.")
    figures = [box(99, 99, 300, 300) + text(f"{label} {n}: Rain", y=420) for n in ("1.2", "2.1")]
    chain, _ = searched(f"{label} 2.1?", pdf(citing, citing, *figures, FILLER), pages=1)
    assert pages_shown(chain) == [4] and has_red(chain.steps[0].image)


def test_the_model_is_told_of_further_matches_but_the_application_is_not_warned():
    chain, asked = searched("Which are overdue?", pdf(*[text("Invoice overdue")] * 12))
    assert len(chain.steps) == 4 and "8 more pages may match" in asked and not chain.warnings


def test_each_attachment_gets_a_page_before_any_gets_a_second():
    rich, poor = pdf(*[text("rainfall rainfall totals")] * 6), pdf(FILLER, text("rainfall"))
    chain = ChainOfImages(drawer=SearchDrawer(pages=2)).run("Rainfall totals?", images=[rich, poor])
    assert [(step.region.image, step.region.page) for step in chain.steps] == [(0, 1), (1, 2)]


def test_a_follow_up_gets_its_own_attachment_and_no_page_twice():
    system = ChainOfImages(drawer=SearchDrawer(), vlm=lambda messages: "Answer: 1")
    first = system.run("What is the total?", images=[pdf(text("Total 12"))])
    second = system.run("And this total?", images=[pdf(text("Total 34"))], history=first)
    assert [step.words for step in second.steps if step not in first.steps] == [
        "It reads:\nTotal 34"
    ]


def test_keep_pictures_keeps_the_best_page():
    vlm = ScriptedVLM("Answer: 1")
    bills = pdf(text("Acme total"), text("Birch total"), text("Elm total"))
    ChainOfImages(drawer=SearchDrawer(), vlm=vlm, keep_pictures=1).run("Birch?", images=[bills])
    assert "Birch total" in vlm.calls[0][-1].text and "Elm" not in vlm.calls[0][-1].text


def test_another_retriever_chooses_the_pages():
    chain, _ = searched("Rainfall?", pages=2, rank=lambda question, document: [0, 3, 0, 1, 5])
    assert pages_shown(chain) == [5, 2]
    with pytest.raises(ChainOfImagesError, match="each of the 5 pages"):
        searched("Rainfall?", rank=lambda question, document: [1])


def test_search_lists_the_best_pages_with_their_lines():
    step = Sketchpad(images=[CONTRACT]).add(Search("how much rainfall was there?"))
    assert step.words.startswith("Page 4: Figure 3: Rainfall") and has_red(step.image)
    with pytest.raises(DrawingError, match="no match"):
        Sketchpad(images=[CONTRACT]).add(Search("helicopters"))


def test_a_prompted_model_searches_and_then_finds_on_a_page():
    vlm = ScriptedVLM('Search: "arbitration"', 'Find on page 5: "arbitration"', "Answer: rules")
    chain = ChainOfImages(vlm=vlm).run("What is to be seen?", images=[CONTRACT])
    assert len(chain.steps) == 2 and chain.steps[1].region.page == 5


def test_find_counts_its_matches_by_page():
    step = Sketchpad(images=[CONTRACT]).add(Find("arbitration"))
    assert "page 3 has 1, page 5 has 1" in step.words


def test_a_zoom_comes_with_the_words_in_it():
    step = Sketchpad(images=[CONTRACT]).add(CloseUp(0, 0.8, 1, 1, page=3))
    assert "I agree to the arbitration" in step.words and "clause" not in step.words


def test_a_follow_up_that_matches_nothing_adds_no_pictures():
    system = ChainOfImages(drawer=SearchDrawer(), vlm=lambda messages: "Answer: red")
    first = system.run("Rainfall?", images=[CONTRACT])
    assert first.steps and not system.run("And what colour is it?", history=first).steps


TERMS = [text(f"General terms about {topic}.") for topic in ("rent", "keys", "noise", "bins")]


def pages_for(question, pages):
    roman = "/PageLabels<</Nums[0<</S/r>>2<</S/D>>]>>"
    book = pdf(*TERMS, text("Sign here. Copies cost 4 cents."), catalog_keys=roman)
    chain = ChainOfImages(drawer=SearchDrawer(pages=pages)).run(question, images=[book])
    return [step.region.page for step in chain.steps], chain.warnings


def test_a_page_that_seems_to_be_named_never_silently_replaces_the_best():
    assert 5 in pages_for("Do copies cost per page 4 cents?", 2)[0]
    shown, warnings = pages_for("Do copies cost per page 4 cents?", 1)
    assert shown == [4] and "no room for page 5" in warnings[0]


def test_square_brackets_name_a_page_and_the_pronoun_does_not():
    assert pages_for("What is there [page ii]?", 1)[0] == [2]
    assert pages_for("Which page I must sign?", 1)[0] == [5]
    assert pages_for("What is on pages i and ii?", 2)[0] == [1, 2]


def test_a_single_page_is_sent_once():
    vlm = ScriptedVLM("Answer: 4")
    ChainOfImages(drawer=SearchDrawer(), vlm=vlm).run("Which terms?", images=[pdf(FILLER)])
    assert len(vlm.calls[0][-1].images) == 1
