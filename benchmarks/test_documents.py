"""Do close-ups help an untuned SmolVLM-500M with real documents, and what do they cost?"""

import io
import json
import re
import statistics
import tracemalloc
from dataclasses import replace

import generated_pdfs
import pypdfium2
import pytest
import smolvlm
from PIL import Image
from timing import seconds

from chainofimages import ChainOfImages, CloseUp, Find, Narrated, Sketchpad
from chainofimages._core.memory_cache import MemoryCache
from chainofimages._documents import ocr
from chainofimages.drawers import SearchDrawer
from chainofimages.evaluation import Task, load_questions
from chainofimages.testing import ScriptedDrawer

MOST_OTHER_CHARACTERS = 45  # in a reply that counts as giving the value
ONE_AT_A_TIME = {"concurrency": 1, "name": "smolvlm"}


def gives_the_value(question, chain):
    """The reply holds the value, whatever parts its digits, and little else."""
    value = question.answers[0].removeprefix("RM").strip("$ ")
    reply = chain.answer or ""
    pattern = r"\W{0,2}".join(re.findall(r"\d+|[A-Za-z]+", value))
    is_there = re.search(rf"(?i)(?<![\d.]){pattern}(?!\d)", reply)
    return bool(is_there) and len(reply) <= len(value) + MOST_OTHER_CHARACTERS


def receipts(option, count=None):
    task = load_questions(option("--data") / "receipts" / "test" / "questions.jsonl")
    return Task(
        "receipts", task.questions[: option("--sample") or count][:count], scorer=gives_the_value
    )


class AllRecognisedText:
    def draw(self, canvas):
        words = "\n".join(line.text for line in canvas.documents[0].lines(1))
        yield Narrated(CloseUp(0, 0, 1, 1), "", words=words)


def searching(vlm, *, keep_text=False):
    return ChainOfImages(drawer=SearchDrawer(keep_text=keep_text, pages=1), vlm=vlm)


@pytest.mark.needs("--data")
def test_close_ups_of_receipts(run, option, target):
    task, vlm = receipts(option), smolvlm.remembering()
    once = {"arms": ["images"], **ONE_AT_A_TIME}
    alone = run(searching(vlm), task, " pictures", **once).accuracy().value
    both = run(searching(vlm, keep_text=True), task, " both", **once).accuracy().value
    assert alone >= 0.64 and both >= 0.85
    target(alone >= 0.75, "75% from the close-ups alone", f"{alone:.0%}")


@pytest.mark.needs("--data")
def test_receipts_without_close_ups(run, option):
    """The arm "text" is the whole scan, since the question's own images stay in every arm."""
    arms = ["text", "blank"]
    report = run(searching(smolvlm.remembering()), receipts(option), arms=arms, **ONE_AT_A_TIME)
    assert max(report.accuracy(arm).value for arm in arms) <= 0.3


@pytest.mark.needs("--data")
def test_receipts_as_recognised_text(run, option):
    """It must stay under the limit that the close-ups hold with their words."""
    blind = ChainOfImages(drawer=AllRecognisedText(), vlm=smolvlm.blind(smolvlm.remembering()))
    report = run(blind, receipts(option), arms=["images"], **ONE_AT_A_TIME)
    assert report.accuracy().value < 0.85


@pytest.mark.needs("--data")
def test_receipts_in_the_models_own_tiles(run, option):
    """It must stay under the limit that the close-ups hold with their words."""
    tiling = ChainOfImages(drawer=ScriptedDrawer(), vlm=smolvlm.remembering(tiling=True))
    report = run(tiling, receipts(option), arms=["images"], **ONE_AT_A_TIME)
    assert report.accuracy().value < 0.85


@pytest.mark.needs("--data")
def test_the_cost_of_close_ups_against_tiles(run, option, monkeypatch, target):
    """Each of these questions is about a receipt of its own, and pays for its OCR."""
    monkeypatch.setattr(ocr, "_pages", MemoryCache(most=1))
    task = receipts(option)
    task = replace(task, questions=list({q.images: q for q in task.questions[::3]}.values())[:30])
    once = {"arms": ["images"], **ONE_AT_A_TIME}
    tiling = ChainOfImages(drawer=ScriptedDrawer(), vlm=smolvlm.plain(tiling=True))
    tiled = run(tiling, task, " tiles", **once)
    ours = run(searching(smolvlm.plain()), task, " close-ups", **once)
    tokens = ours.mean("input_tokens") / tiled.mean("input_tokens")
    assert tokens <= 0.3 and ours.mean("seconds") <= tiled.mean("seconds") / 2
    target(tokens <= 0.25, "25% of the tiles' tokens", f"{tokens:.0%}")


@pytest.mark.needs("--data")
def test_twenty_receipts_in_one_scanned_pdf(run, option, target):
    folder = option("--data") / "receipts" / "test"
    rows = [json.loads(line) for line in (folder / "questions.jsonl").read_text().splitlines()]
    shops = dict(list({row["shop"]: row["image"] for row in rows}.items())[:20])
    first, *rest = (Image.open(folder / image) for image in shops.values())
    first.save(scanned := io.BytesIO(), "PDF", save_all=True, append_images=rest, quality=90)
    chosen = [
        (row, q)
        for row, q in zip(rows, receipts(option).questions, strict=False)
        if row["image"] in shops.values()
    ]
    asked = [
        replace(q, text=q.text.replace("?", f" at {row['shop']}?"), images=[scanned.getvalue()])
        for row, q in chosen
    ]
    system = searching(smolvlm.remembering(), keep_text=True)
    once = {"arms": ["images"], **ONE_AT_A_TIME}
    together = run(system, Task("together", asked, scorer=gives_the_value), **once)
    single = run(
        system, Task("single", [q for _, q in chosen], scorer=gives_the_value), " single", **once
    )
    assert single.accuracy().value >= 0.77 and together.accuracy().value >= 0.47
    gap = single.accuracy().value - together.accuracy().value
    target(gap <= 0.1, "a gap of 10 points", f"{100 * gap:.1f}")


def test_generated_pdfs_are_shown_at_the_right_page(show):
    """No model reads them, so many can be asked."""
    system = ChainOfImages(drawer=SearchDrawer(pages=1))
    for in_paraphrase in (False, True):
        right = 0
        for question in generated_pdfs.task(50, in_paraphrase=in_paraphrase).questions:
            (place,) = set(re.findall(r"\w+", question.text)) & set(generated_pdfs.PLACES.split())
            steps = system.run(question.text, images=question.images).steps
            right += any(place in step.words for step in steps)
        show(f"in_paraphrase={in_paraphrase}: the right page for {right} of 50")
        assert right >= 48


@pytest.mark.needs("--slow")
@pytest.mark.parametrize("in_paraphrase", [False, True])
def test_generated_pdfs(run, option, in_paraphrase):
    task = generated_pdfs.task(option("--sample") or 100, in_paraphrase=in_paraphrase)
    report = run(searching(smolvlm.remembering()), task, arms=["images"], **ONE_AT_A_TIME)
    assert report.accuracy().value >= 0.59


@pytest.mark.needs("--slow")
def test_generated_pdfs_without_close_ups(run, option):
    """The arm "text" has the overview alone. The blind model has the close-ups' text alone."""
    task, vlm = generated_pdfs.task(option("--sample") or 100), smolvlm.remembering()
    blind = searching(smolvlm.blind(vlm), keep_text=True)
    overview = run(searching(vlm), task, arms=["text"], **ONE_AT_A_TIME)
    text = run(blind, task, " text", arms=["images"], **ONE_AT_A_TIME)
    assert max(overview.accuracy("text").value, text.accuracy().value) <= 0.45


def test_a_close_up_does_not_pay_for_the_other_pages(show):
    def close_up(content):
        return Sketchpad(images=[content]).add(CloseUp(0, 0, 0.5, 0.5, page=50))

    def cost(content):
        time = statistics.median(seconds(close_up, content) for _ in range(3))
        tracemalloc.start()
        close_up(content)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return time, peak

    (few_time, few_peak), (many_time, many_peak) = (
        cost(generated_pdfs.long_pdf(pages)) for pages in (100, 1000)
    )
    show(
        f"1,000 pages against 100: {many_time / few_time:.2f}× the time, "
        f"{many_peak / few_peak:.2f}× the caller's memory"
    )
    assert many_time <= 3 * few_time and many_peak <= 3 * few_peak


@pytest.mark.parametrize("asker", ["Find", "SearchDrawer"])
def test_searching_against_reading_the_text(show, target, asker):
    """Opening a file, which draws its overview, is left out of the time."""

    def read(content):
        return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(content)]

    def ask(content, word):
        if asker == "Find":
            return Sketchpad(images=[content]).add(Find(word))
        return ChainOfImages(drawer=SearchDrawer()).run(f"Where is the {word}?", images=[content])

    ask(generated_pdfs.long_pdf(5), "zebra")
    firsts, later = [], []
    for pages in range(5):
        content = generated_pdfs.long_pdf(pages + (1000 if asker == "Find" else 500))
        Sketchpad(images=[content])
        first = seconds(ask, content, "zebra")
        firsts.append(first / seconds(read, content))
        later.append(seconds(ask, content, "crossing") / first)
    first, second = statistics.median(firsts), statistics.median(later)
    show(f"{first:.2f}× bare pypdfium2; a second search {second:.2f}× the first (medians of 5)")
    assert first <= (2 if asker == "Find" else 2.5) and second <= 0.2


def test_saving_a_photo_with_close_ups(show, tmp_path):
    noise = Image.merge("RGB", [Image.effect_noise((1333, 1000), 40) for _ in "rgb"]).resize(
        (4000, 3000)
    )
    noise.save(photo := io.BytesIO(), "JPEG", quality=85)
    close_ups = [CloseUp(start, start, start + 0.3, start + 0.3) for start in (0, 0.3, 0.6)]
    chain = ChainOfImages(drawer=ScriptedDrawer(*close_ups)).run("What?", images=[photo])
    as_png = seconds(
        lambda: [
            image.save(io.BytesIO(), "PNG")
            for image in (*chain.images, *(s.image for s in chain.steps))
        ]
    )
    time = min(seconds(chain.save, tmp_path / "a.chain") for _ in range(3)) / as_png
    size = (tmp_path / "a.chain").stat().st_size / len(photo.getvalue())
    show(
        f"a 12-megapixel photo with three close-ups: {size:.2f}× its size, in {time:.2f}× the time "
        "of PNGs"
    )
    assert size <= 1.1 and time <= 0.15
