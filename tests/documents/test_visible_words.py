"""The words that are sent are those that the page shows, in the order in which it is read."""

import pytest
from pdfs import box, pdf, picture, placed, text
from PIL import Image, ImageDraw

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


def lettered(words, size, at=(2, 2), paper=255):
    image = Image.new("L", size, paper)
    ImageDraw.Draw(image).text(at, words, 255 - paper, font_size=13)
    return picture(image)


SCAN = lettered("Wombat 91450", (600, 800), (60, 187))
STICKER = lettered("R E D A C T E D", (110, 20), paper=0)


@pytest.mark.parametrize(
    ("commands", "is_sent"),
    [
        (SECRET + placed("Sticker", 55, 185, 110, 20), False),
        (SECRET + placed("Scan"), True),
        (placed("Scan") + SECRET.replace("BT", "BT 3 Tr"), True),
        (
            placed("Scan") + SECRET.replace("BT", "BT 3 Tr") + placed("Sticker", 55, 185, 110, 20),
            False,
        ),
    ],
    ids=["under a sticker", "under its scan", "over its scan", "under a sticker on its scan"],
)
def test_text_under_a_picture_counts_only_as_a_scans_own_layer(commands, is_sent):
    names = "/XObject<</Scan 4 0 R/Sticker 5 0 R>>"
    page = Sketchpad(
        images=[pdf(commands, resources=names, more=[SCAN, STICKER])]
    )._workspace.documents[0]
    assert ("91450" in " ".join(line.text for line in page.print_on(1).lines)) == is_sent


def test_a_partly_covered_number_is_left_out_whole_and_the_model_is_told():
    words = words_of(pdf(text("Pay 91450 now") + box(97, 88, 14, 16, (0, 0, 0))))
    assert words.startswith("Pay […] now\n") and "left out" in words


@pytest.mark.parametrize("turn", ["1 0 0 1", ".707 .707 -.707 .707"])
def test_a_watermark_changes_no_word(turn):
    rows = [f"Row {n} comes to 7{n}4,219.08 in all" for n in range(8)]
    mark = f"q /W gs 0.4 g BT /F1 110 Tf {turn} 70 590 Tm (COPY) Tj ET Q"
    page = "".join(text(row, y=110 + 16 * n) for n, row in enumerate(rows)) + mark
    lines = words_of(pdf(page, resources="/ExtGState<</W<</ca .2>>>>")).splitlines()
    assert [line for line in lines if "Row" in line] == rows


def test_raised_digits_stay_apart_and_doubled_print_is_read_once():
    raised = "BT /F1 12 Tf 60 700 Td (About 10) Tj /F1 8 Tf 5 Ts (9) Tj 0 Ts ET\n"
    assert words_of(pdf(raised)) == "About 10^9"
    rows = [f"Line {n} of the bill is due on the first day of the month" for n in range(9)]
    twice = "".join(text(row, x, 100 + 16 * n) for x in (60, 60.3) for n, row in enumerate(rows))
    assert words_of(pdf(twice)).splitlines() == rows
