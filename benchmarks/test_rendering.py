"""What rendering in workers costs, what the languages cost, and how true the pictures are."""

import asyncio
import io
import json
import random
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import resvg_py
from helpers import SVG
from PIL import Image
from timing import seconds

from chainofimages import ChainOfImages, DrawingError, Figure, Sketchpad
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.geometry import shapes
from chainofimages._tasks.geometry.training import questions
from chainofimages.drawers import DataDrawer
from chainofimages.evaluation import similarity
from chainofimages.languages import Graphviz, TextGrid
from chainofimages.rasterizers import Resvg, _fonts
from chainofimages.testing import ScriptedDrawer


def drawing(count):
    rng = random.Random(0)
    scene = shapes.fit([questions.random_shape(rng) for _ in range(count)])
    chunks = [shapes.header(), *(shape.element() + MARKER for shape in scene), "</g></svg>"]
    return ChainOfImages(drawer=ScriptedDrawer(*chunks))


@pytest.mark.parametrize(("count", "repeats"), [(6, 15), (60, 3)])
def test_the_loop_costs_little_more_than_resvg(show, count, repeats):
    system = drawing(count)
    finished = [step.svg for step in system.run("?").steps]

    def bare():
        for svg in finished:
            png = resvg_py.svg_to_bytes(svg_string=svg, background="white")
            Image.open(io.BytesIO(png)).convert("RGB")

    ratio = statistics.median(seconds(system.run, "?") / seconds(bare) for _ in range(repeats))
    show(f"{count} shapes: {ratio:.2f}× bare resvg (median of {repeats})")
    assert ratio <= 1.15


def test_threads_use_both_cores(show):
    system = drawing(6)

    def many(threads):
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(system.run, ["?"] * 16))

    many(8)
    ratio = statistics.median(seconds(many, 1) / seconds(many, 8) for _ in range(3))
    show(f"8 threads against one: {ratio:.2f}× the pictures a second (median of 3)")
    assert ratio >= 1.7


def test_a_worker_starts_quickly(show):
    def first_picture(workers):
        code = (
            f"import os; os.environ['CHAINOFIMAGES_WORKERS'] = '{workers}';"
            f"import chainofimages; chainofimages.Sketchpad().add({SVG!r})"
        )
        return seconds(subprocess.check_call, [sys.executable, "-c", code])

    extra = statistics.median(first_picture(2) - first_picture(0) for _ in range(7))
    show(f"the first picture takes {extra:.2f} s more than one rendered in process (median of 7)")
    assert extra <= 0.3


def test_the_event_loop_stays_free(show):
    system = drawing(3)

    async def longest_pause():
        runs, longest = asyncio.gather(*(system.arun("?") for _ in range(200))), 0
        while not runs.done():
            start = time.perf_counter()
            await asyncio.sleep(0.001)
            longest = max(longest, time.perf_counter() - start)
        await runs
        return longest

    system.run("?")
    pause = statistics.median(asyncio.run(longest_pause()) for _ in range(3))
    show(f"200 arun calls at once: the longest pause is {1000 * pause:.0f} ms (median of 3)")
    assert pause < 0.1


@pytest.mark.parametrize("kind", ["grid", "graph"])
def test_small_figures_are_quick(show, kind):
    rng = random.Random(0)
    edges = "; ".join("{} -- {}".format(*rng.sample(range(30), 2)) for _ in range(45))
    figure = {
        "grid": Figure(
            "\n".join("".join(rng.choices("#. /|", k=60)) for _ in range(20)), TextGrid()
        ),
        "graph": Figure(f"graph {{ {'; '.join(map(str, range(30)))}; {edges} }}", Graphviz()),
    }[kind]
    median = statistics.median(seconds(Sketchpad().add, figure) for _ in range(15))
    show(f"{kind}: {1000 * median:.0f} ms (median of 15)")
    assert median < 0.15


@pytest.mark.needs("--data")
def test_a_long_series_is_charted_in_linear_time(show, option):
    system, file = (
        ChainOfImages(drawer=DataDrawer()),
        option("--data") / "drawable" / "nyc_taxi.csv",
    )
    table = Sketchpad(data={"taxi": file}).data["taxi"]

    def chart(given):
        return statistics.median(
            seconds(lambda: system.run("?", data={"t": given})) for _ in range(5)
        )

    plain, tenfold = chart(file), chart({name: column * 10 for name, column in table.items()})
    show(f"nyc_taxi.csv: {plain:.2f} s; ten times the rows: {tenfold / plain:.1f}× (medians of 5)")
    assert plain < 1 and tenfold <= 10 * plain


@pytest.mark.needs("--data")
def test_resvgs_own_suite(show, option):
    lines = (option("--data") / "svg_suite" / "drawings.jsonl").read_text("utf-8").splitlines()
    same = silent = 0
    for svg in (json.loads(line)["svg"] for line in lines):
        try:
            bare = Image.open(io.BytesIO(_fonts.render(svg))).convert("RGB")
        except ValueError:
            bare = None
        try:
            ours = Resvg().rasterize(svg, size=max(bare.size) if bare else 200)
        except DrawingError:
            same += bare is None
            continue
        alike = bool(bare) and ours.size == bare.size and similarity(ours, bare) > 0.99
        same, silent = same + alike, silent + (not alike and not ours.info.get("warnings"))
    show(f"{same} of {len(lines)} match bare resvg; {silent} of the others have no warning")
    assert same >= 0.97 * len(lines) and not silent
