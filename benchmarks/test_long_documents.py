"""Does SearchDrawer show the pages that MMLongBench-Doc's annotators marked as the evidence?"""

import ast
import json
import random
import re
from functools import cache
from itertools import pairwise
from statistics import mean, median
from typing import NamedTuple

import bm25s
import pypdfium2
import pytest
import Stemmer
from scipy.stats import ttest_rel
from timing import seconds

from chainofimages import ChainOfImages
from chainofimages._documents import ocr
from chainofimages.drawers import SearchDrawer

pytestmark = pytest.mark.needs("--mmlongbench")
PIXELS_A_TOKEN, CHARACTERS_A_TOKEN = 750, 4  # rough figures for a hosted model
PAGE = re.compile(r"(?i)\b(?:page|slide) (\d+)")
CAPTION = re.compile(r"(?m)^ *((?i:figure|fig\.?|table)) ?(\d+(?:[.-]\d+)?)(?:[.:]|\s+[^a-z\s])")


class Sample(NamedTuple):
    question: str
    answer: str
    path: object
    evidence: set


@cache
def texts_of(path):
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]


def samples(folder):
    """Those that have an answer, on pages that the file has."""
    found = []
    for row in json.loads((folder / "samples.json").read_text(encoding="utf-8")):
        path, pages = folder / "documents" / row["doc_id"], ast.literal_eval(row["evidence_pages"])
        are_in_it = all(1 <= page <= len(texts_of(path)) for page in pages)
        if row["answer"] != "Not answerable" and pages and are_in_it:
            found.append(Sample(row["question"], row["answer"], path, set(pages)))
    return found


def terms(text):
    """Stems, and each pair of neighbouring stems."""
    words = re.findall(r"\d+(?:\.\d+)+|\w+", text.lower())
    words = [word for word in words if word not in bm25s.stopwords.STOPWORDS_EN_PLUS]
    stems = Stemmer.Stemmer("english").stemWords(words)
    return stems + [" ".join(pair) for pair in pairwise(stems)] or [""]


@cache
def index_of(texts):
    index = bm25s.BM25()
    index.index([terms(text) for text in texts], show_progress=False)
    return index


def by_bm25(sample, count):
    """It gets the words that our own run had recognised, and any "page N" comes first."""
    read = shown(sample.question, sample.path, count).recognised
    texts = [read.get(page, text) for page, text in enumerate(texts_of(sample.path), 1)]
    scores = index_of(tuple(texts)).get_scores(terms(sample.question))
    named = [page for page in map(int, PAGE.findall(sample.question)) if 1 <= page <= len(texts)]
    ranked = [int(page) + 1 for page in (-scores).argsort(kind="stable")]
    return set(list(dict.fromkeys([*named, *ranked]))[:count])


class Shown(NamedTuple):
    pages: set
    words: str
    tokens: float
    recognised: dict


@cache
def shown(question, path, pages):
    chain = ChainOfImages(drawer=SearchDrawer(pages=pages)).run(question, images=[path])
    steps = chain.steps
    read = {page: " ".join(x.text for x in own.lines) for page, own in chain.recognised[0].items()}
    words = "\n".join(step.words for step in steps)
    pixels = sum(step.image.width * step.image.height for step in steps)
    tokens = pixels / PIXELS_A_TOKEN + len(words) / CHARACTERS_A_TOKEN
    return Shown({step.region.page for step in steps}, words, tokens, read)


def recalls(asked, pages):
    return [
        100 * len(s.evidence & own) / len(s.evidence) for s, own in zip(asked, pages, strict=True)
    ]


@pytest.mark.parametrize(("pages", "goal", "lead"), [(4, 72, 5), (1, 46, 0), (8, 83, 0)])
def test_evidence_pages(option, show, target, pages, goal, lead):
    asked = samples(option("--mmlongbench"))
    results = [shown(sample.question, sample.path, pages) for sample in asked]
    each = recalls(asked, [result.pages for result in results])
    baseline = recalls(asked, [by_bm25(sample, pages) for sample in asked])
    ours, plain = mean(each), mean(baseline)
    low, high = ttest_rel(each, baseline).confidence_interval()
    count, tokens = mean(len(r.pages) for r in results), mean(r.tokens for r in results)
    show(f"n = {len(asked)}: {ours:.1f}% of the evidence, in {count:.2f} pages")
    show(f"About {tokens:,.0f} tokens. BM25 with pairs has {plain:.1f}%.")
    show(f"The paired difference is {ours - plain:+.1f} [{low:+.1f}, {high:+.1f}].")
    assert high >= 0, "The baseline is clearly better."
    target(ours >= max(goal, plain + lead), f"{goal}, and {lead} over BM25", f"{ours:.1f}")


def holds(text, answer):
    return " ".join(answer.lower().split()) in " ".join(text.lower().split())


def test_a_printed_answer_is_in_the_words(option, show, target):
    asked = [
        sample
        for sample in samples(option("--mmlongbench"))
        if any(holds(texts_of(sample.path)[page - 1], sample.answer) for page in sample.evidence)
        and len(sample.answer) > 2  # A shorter one is on any page.
    ]
    ours = 100 * mean(holds(shown(s.question, s.path, 4).words, s.answer) for s in asked)
    plain = 100 * mean(
        any(holds(texts_of(s.path)[page - 1], s.answer) for page in by_bm25(s, 4)) for s in asked
    )
    show(f"n = {len(asked)}: {ours:.1f}%; on the pages of BM25 with pairs, {plain:.1f}%")
    assert ours >= 75
    target(ours >= 85, 85, f"{ours:.1f}")


def test_a_figure_by_its_number(option, show):
    """Thirty captions that stand on one page only, drawn by lot. Tables make up for few figures."""
    found = []
    for path in sorted((option("--mmlongbench") / "documents").glob("*.pdf")):
        pages = {}
        for page, text in enumerate(texts_of(path), 1):
            for label, number in CAPTION.findall(text):
                name = f"{'Table' if label.lower() == 'table' else 'Figure'} {number}"
                pages.setdefault(name, set()).add(page)
        found += [(name, path, own) for name, own in pages.items() if len(own) == 1]
    random.Random(0).shuffle(found)
    found = sorted(found, key=lambda each: each[0].startswith("Table"))[:30]
    right = sum(own <= shown(f"What does {name} show?", path, 1).pages for name, path, own in found)
    tables = sum(name.startswith("Table") for name, _, _ in found)
    show(f"With pages=1, {right} of {len(found)} get their page; {tables} of all are tables")
    assert right >= 0.9 * len(found)


def test_what_ocr_adds(option, show, monkeypatch):
    """Each question is asked once beforehand with no OCR, so both have the text already."""
    asked = samples(option("--mmlongbench"))[::3]
    system = ChainOfImages(drawer=SearchDrawer())

    def times():
        return [seconds(lambda s=s: system.run(s.question, images=[s.path])) for s in asked]

    with monkeypatch.context() as patch:
        patch.setattr(ocr, "is_installed", lambda: False)
        times()
        without = times()
    ocr._pages._forget()
    with_ocr = times()
    cost = median(with_ocr) / median(without)
    show(f"n = {len(asked)}: the median {cost:.2f}×, the mean {sum(with_ocr) / sum(without):.1f}×")
    assert cost <= 3
