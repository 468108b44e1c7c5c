"""Seeded PDFs of 30 pages, with questions whose answer is in no text."""

import random

from pdfs import box, pdf, text

from chainofimages.evaluation import Question, Task

PAGES, QUESTIONS_A_FILE = 30, 10
COLOURS = {
    "red": (0.85, 0.1, 0.1),
    "green": (0.1, 0.6, 0.2),
    "blue": (0.1, 0.3, 0.9),
    "yellow": (0.95, 0.85, 0.1),
    "purple": (0.55, 0.2, 0.7),
}
PLACES = """Alder Birch Cedar Dunmore Eastwick Fenton Garnet Hollow Iverson Juniper
Kestrel Linden Marlow Norwood
Oakley Pember Quarry Redmond Selwyn Thornton Upland Verity Walden
Yarrow Zephyr Ashford Bramley Corwin Denholm Elmira"""
FILLER = (
    "report figures branch quarter review staff orders stock audit budget notes summary meeting "
    "delivery service"
)


def filler(rng, top, bottom):
    return "".join(
        text(" ".join(rng.choices(FILLER.split(), k=11)), y=y, size=11)
        for y in range(top, bottom, 18)
    )


def tick(rng, place, y):
    is_ticked = rng.random() < 0.5
    drawing = box(300, y + 70, 44, 44, (0, 0, 0)) + box(303, y + 73, 38, 38, (1, 1, 1))
    if is_ticked:
        drawing += f"0 G 6 w 308 {708 - y} m 319 {694 - y} l 338 {724 - y} l S\n"
    asked = (
        f"Is there a check mark in the box beside '{place} consents'? Answer yes or no.",
        f"Did {place} tick the box to give consent? Answer yes or no.",
    )
    return (
        drawing + text(f"{place} consents", y=y + 100, size=14),
        asked,
        "yes" if is_ticked else "no",
    )


def stamp(rng, place, y):
    colour = rng.choice(list(COLOURS))
    drawing = (
        box(320, y + 60, 120, 70, COLOURS[colour])
        + box(328, y + 68, 104, 54, (1, 1, 1))
        + box(334, y + 74, 92, 42, COLOURS[colour])
    )
    return (
        drawing + text(f"Approved at {place}", y=y + 100, size=14),
        (
            f"What colour is the stamp beside 'Approved at {place}'?",
            f"What colour of stamp did the {place} office use for its approval?",
        ),
        colour,
    )


def bars(rng, place, y):
    colours = rng.sample(list(COLOURS), 4)
    heights = rng.sample([40, 65, 90, 160], 4)
    drawing = "".join(
        box(120 + 80 * n, y + 165 - height, 50, height, COLOURS[colours[n]])
        for n, height in enumerate(heights)
    )
    asked = (
        f"What colour is the tallest bar in the chart 'Rainfall in {place}'?",
        f"In the chart of how wet {place} is, what colour is the tallest bar?",
    )
    return (
        drawing + text(f"Rainfall in {place}", x=120, y=y + 190, size=14),
        asked,
        colours[heights.index(160)],
    )


def document(seed, in_paraphrase):
    rng = random.Random(f"generated pdf {seed}")
    pages = []
    questions = []
    for place in rng.sample(PLACES.split(), PAGES):
        kind = rng.choice([tick, stamp, bars])
        y = rng.randrange(80, 540)
        drawing, asked, answer = kind(rng, place, y)
        pages.append(filler(rng, 60, y - 10) + drawing + filler(rng, y + 230, 760))
        questions.append((asked[in_paraphrase], answer, kind.__name__))
    content = pdf(*pages)
    return [
        Question(asked, [answer], group=kind, images=[content])
        for asked, answer, kind in rng.sample(questions, QUESTIONS_A_FILE)
    ]


def names_only_the_answer(question, chain):
    said = set((chain.answer or "").lower().replace(".", " ").replace(",", " ").split())
    return said & {*COLOURS, "yes", "no"} == set(question.answers)


def task(count, *, in_paraphrase=False):
    """Each question quotes the words beside its answer, unless it is `in_paraphrase`."""
    questions = [
        question
        for seed in range(-(-count // QUESTIONS_A_FILE))
        for question in document(seed, in_paraphrase)
    ]
    return Task("generated PDFs", questions[:count], scorer=names_only_the_answer)


def long_pdf(pages):
    """Full pages of text, of which only the middle one has the word "zebra"."""
    rng = random.Random(pages)
    return pdf(
        *(
            filler(rng, 60, 760) + (text("zebra crossing", y=770) if n == pages // 2 else "")
            for n in range(pages)
        )
    )
