"""The words that are sent are those that the page shows, in the order in which it is read."""

import pytest
from pdfs import box, pdf, text

from chainofimages import ChainOfImages, CloseUp, DrawingError, Find, Sketchpad
from chainofimages.drawers import SearchDrawer

SHOWN = text("The salary is", y=100)
SECRET = text("Wombat 91450", y=200)
FIELD = (
    "<</Type/Annot/Subtype/Widget/FT/Tx/T(pin)/V(Wombat 91450)/Rect[60 590 260 615]"
    "/DA(/Helv 12 Tf 0 g){}>>"
)


def with_a_field(keys):
    form = "/AcroForm<</Fields[4 0 R]/NeedAppearances true>>"
    return pdf(SHOWN, page_keys="/Annots[4 0 R]", catalog_keys=form, more=[FIELD.format(keys)])


HIDDEN = {
    "under a black box": pdf(SHOWN + SECRET + box(55, 185, 200, 22, (0, 0, 0))),
    "under a white box": pdf(SHOWN + SECRET + box(55, 185, 200, 22, (1, 1, 1))),
    "white": pdf(SHOWN + SECRET.replace("0 g", "1 g")),
    "not painted": pdf(SHOWN + SECRET.replace("BT", "BT 3 Tr")),
    "cropped off": pdf(SHOWN + SECRET, page_keys="/CropBox[0 650 600 800]"),
    "in a hidden field": with_a_field("/F 2"),
    "in a password field": with_a_field("/F 4/Ff 8192"),
}


def words_of(document):
    return Sketchpad(images=[document]).add(CloseUp(0, 0, 1, 1)).words.removeprefix("It reads:\n")


@pytest.mark.parametrize("document", HIDDEN.values(), ids=HIDDEN)
def test_a_hidden_word_is_not_sent(document):
    chain = ChainOfImages(drawer=SearchDrawer()).run("What is the salary?", images=[document])
    for words in (chain.steps[0].words, words_of(document)):
        assert "The salary is" in words and "Wombat" not in words and "91450" not in words


def test_a_hidden_word_is_not_found():
    with pytest.raises(DrawingError, match="not found"):
        Sketchpad(images=[HIDDEN["under a black box"]]).add(Find("wombat"))


def test_light_print_on_a_dark_ground_and_a_visible_field_are_read():
    light = pdf(box(55, 185, 200, 22, (0, 0, 0)) + SECRET.replace("0 g", "1 g"))
    assert "Wombat 91450" in words_of(light)
    assert "Wombat 91450" in words_of(with_a_field("/F 4"))


@pytest.mark.parametrize("turn", ["", "/Rotate 90"])
def test_a_table_is_read_across_whatever_the_order_of_the_file(turn):
    labels = "".join(text(label, y=100 + 16 * n) for n, label in enumerate(["Rent", "Fee", "Tax"]))
    values = "".join(text(f"{n}00", x=300, y=100 + 16 * (n - 1)) for n in (1, 2, 3))
    rows = words_of(pdf(values + labels, page_keys=turn)).splitlines()
    assert [row.split() for row in rows] == [["Rent", "100"], ["Fee", "200"], ["Tax", "300"]]


def test_columns_of_prose_are_read_down():
    page = "".join(
        text(f"{side} side of the page has its line number {n}", x=x, y=100 + 14 * n)
        for n in range(8)
        for side, x in (("Left", 40), ("Right", 320))
    )
    sides = [line.split()[0] for line in words_of(pdf(page)).splitlines()]
    assert sides == ["Left"] * 8 + ["Right"] * 8


def test_a_phrase_is_found_over_the_end_of_a_page():
    document = pdf(text("It was signed by the harbour", y=760), text("master on Monday.", y=40))
    assert Sketchpad(images=[document]).add(Find("harbour master")).region.page == 1


def test_a_cell_of_several_lines_stays_in_one_piece_but_a_short_row_is_its_own():
    def table(rows):
        cells = (text(cell, x=60 + 150 * n, y=y) for y, row in rows for n, cell in enumerate(row))
        return words_of(pdf("".join(cells))).splitlines()

    rows = [
        ["Name", "Kind", "Cost"],
        ["Software", "Back", "17"],
        ["Testing", "Office"],
        list("abc"),
    ]
    assert (
        table(zip((100, 120, 133, 153), rows, strict=True))[1]
        == "Software Testing | Back Office | 17"
    )
    assert table(zip((100, 120, 140, 160), rows, strict=True))[2] == "Testing Office"
