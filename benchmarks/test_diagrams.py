"""Public teaching diagrams at the default size, with Chromium as the judge of how they look."""

import json
import shutil
from functools import cache
from statistics import median

import chromium
import pytest
from playwright.sync_api import sync_playwright

from chainofimages import Sketchpad

pytestmark = pytest.mark.needs("--data")
LEGIBLE = 9  # pixels
FONT_SIZES = """() => [...document.querySelectorAll("text")].filter(text => text.textContent.trim())
    .map(text => [parseFloat(getComputedStyle(text).fontSize), text.getScreenCTM()])
    .map(([size, matrix]) => size * Math.hypot(matrix.a, matrix.b))"""


@cache
def judged(data):
    """For each diagram: whether it is marked, whether it looks alike, and its median label."""
    lines = (data / "diagrams" / "drawings.jsonl").read_text("utf-8").splitlines()
    found = {}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        chromium.prepare(page)
        for row in map(json.loads, lines):
            step = Sketchpad().add(row["svg"])
            is_alike = chromium.look_alike(step.image, chromium.shown(page, row["svg"], step))
            found[row["id"]] = bool(step.faults), is_alike, median(page.evaluate(FONT_SIZES))
    return found


def test_a_diagram_looks_as_in_chromium_or_is_marked(option, show):
    found = judged(option("--data"))
    marked = [name for name, (is_marked, _, _) in found.items() if is_marked]
    silent = [
        name for name, (is_marked, is_alike, _) in found.items() if not (is_marked or is_alike)
    ]
    show(f"Of {len(found)}, {len(marked)} are marked, and {len(silent)} others differ: {silent}")
    assert len(silent) <= 0.02 * len(found) and len(marked) <= 0.05 * len(found)


def test_its_labels_can_be_read(option, show):
    sizes = [size for _, _, size in judged(option("--data")).values()]
    legible = sum(round(size, 1) >= LEGIBLE for size in sizes)
    show(f"The median label has {LEGIBLE} px in {legible} of {len(sizes)}")
    assert legible >= 0.95 * len(sizes)
