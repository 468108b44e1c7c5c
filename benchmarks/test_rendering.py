"""What rendering in workers costs, what the languages cost, and how true the pictures are."""

import asyncio
import io
import json
import random
import re
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import resvg_py
from helpers import SVG
from PIL import Image
from timing import ratio, seconds

from chainofimages import ChainOfImages, DrawingError, Figure, Sketchpad
from chainofimages._svg.fonts import DEJAVU
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.geometry import shapes, transcripts
from chainofimages.drawers import DataDrawer
from chainofimages.evaluation import similarity
from chainofimages.languages import Graphviz, TextGrid
from chainofimages.rasterizers import Resvg, _resvg
from chainofimages.testing import ScriptedDrawer


def drawing(count, **options):
    rng = random.Random(0)
    scene = shapes.fit([transcripts.random_shape(rng) for _ in range(count)])
    chunks = [shapes.header(), *(shape.element() + MARKER for shape in scene), "</g></svg>"]
    return ChainOfImages(drawer=ScriptedDrawer(*chunks), **options)


@pytest.mark.parametrize(("count", "repeats", "most"), [(6, 21, 1.3), (60, 11, 1.15)])
def test_the_loop_costs_little_more_than_resvg(show, target, count, repeats, most):
    """Each picture is cleaned in a worker first, which weighs more on a small drawing."""
    system = drawing(count)
    finished = [step.svg for step in system.run("?").steps]

    def bare():
        for svg in finished:
            png = resvg_py.svg_to_bytes(svg_string=svg, background="white")
            Image.open(io.BytesIO(png)).convert("RGB")

    cost = ratio(lambda: system.run("?"), bare, repeats)
    show(f"{count} shapes: {cost:.2f}× bare resvg (median of {repeats})")
    assert cost <= most
    target(cost <= 1.15, "1.15×", f"{cost:.2f}×")


def test_a_marker_does_not_pay_for_the_earlier_ones(show):
    blank = Image.new("RGB", (8, 8), "white")
    few, many = (
        drawing(count, rasterizer=lambda svg, size: blank.copy(), max_steps=250)
        for count in (25, 250)
    )
    cost = ratio(lambda: many.run("?"), lambda: few.run("?"), 7)
    show(f"250 markers against 25, with a blank rasterizer: {cost:.1f}× the time (median of 7)")
    assert cost <= 15


def test_threads_use_both_cores(show, target):
    system = drawing(6)

    def many(threads):
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(system.run, ["?"] * 16))

    many(8)
    gain = ratio(lambda: many(1), lambda: many(8), 3)
    show(f"8 threads against one: {gain:.2f}× the pictures a second (median of 3)")
    assert gain >= 1.5
    target(gain >= 1.7, "1.7×", f"{gain:.2f}×")


def test_a_worker_starts_quickly(show):
    def first_picture(workers):
        code = (
            f"import os; os.environ['CHAINOFIMAGES_WORKERS'] = '{workers}';"
            f"import chainofimages; chainofimages.Sketchpad().add({SVG!r})"
        )
        subprocess.check_call([sys.executable, "-c", code])

    cost = ratio(lambda: first_picture(2), lambda: first_picture(0), 7)
    show(f"a new process's first picture: {cost:.2f}× the time with no worker (median of 7)")
    assert cost <= 2


def test_the_event_loop_stays_free(show):
    system = drawing(3)

    async def longest_pause():
        began = time.perf_counter()
        runs = asyncio.gather(*(system.arun("?") for _ in range(200)))
        longest = 0
        while not runs.done():
            start = time.perf_counter()
            await asyncio.sleep(0.001)
            longest = max(longest, time.perf_counter() - start)
        await runs
        return longest / (time.perf_counter() - began)

    system.run("?")
    pause = statistics.median(asyncio.run(longest_pause()) for _ in range(3))
    show(f"200 arun calls at once: the longest pause is {pause:.1%} of their time (median of 3)")
    assert pause < 0.05


@pytest.mark.parametrize("kind", ["grid", "graph"])
def test_a_figure_costs_little_more_than_its_svg(show, kind):
    rng = random.Random(0)
    rows = "\n".join("".join(rng.choices("#. /|", k=60)) for _ in range(20))
    edges = "; ".join("{} -- {}".format(*rng.sample(range(30), 2)) for _ in range(45))
    figure = {
        "grid": Figure(rows, TextGrid()),
        "graph": Figure(f"graph {{ {edges} }}", Graphviz()),
    }[kind]
    step = Sketchpad().add(figure)
    cost = ratio(
        lambda: Sketchpad().add(figure),
        lambda: Resvg().rasterize(step.svg, size=max(step.image.size)),
        9,
    )
    show(f"{kind}: {cost:.1f}× the time of rendering its finished SVG (median of 9)")
    assert cost < 2.2


@pytest.mark.needs("--data")
def test_a_long_series_is_charted_in_linear_time(show, option):
    system = ChainOfImages(drawer=DataDrawer())
    file = option("--data") / "drawable" / "nyc_taxi.csv"
    table = Sketchpad(data={"taxi": file}).data["taxi"]

    def chart(given):
        return statistics.median(
            seconds(lambda: system.run("?", data={"t": given})) for _ in range(5)
        )

    plain = chart(file)
    tenfold = chart({name: column * 10 for name, column in table.items()})
    show(f"nyc_taxi.csv with ten times the rows: {tenfold / plain:.1f}× (medians of 5)")
    assert tenfold <= 10 * plain


def are_alike(one, other):
    """Two blank pictures have no ink to compare, so their similarity is 0."""
    is_identical = one.tobytes() == other.tobytes()
    return one.size == other.size and (is_identical or similarity(one, other) > 0.99)


@pytest.mark.needs("--data")
def test_resvgs_own_suite(show, option):
    lines = (option("--data") / "svg_suite" / "drawings.jsonl").read_text("utf-8").splitlines()
    same = silent = 0
    for svg in (json.loads(line)["svg"] for line in lines):
        try:  # Called directly, our rasterizer sets text that names no font in DejaVu.
            same_font = re.sub(
                r"<svg (?![^>]*font-family)", f'<svg font-family="{DEJAVU}" ', svg, count=1
            )
            bare = Image.open(io.BytesIO(_resvg.render(same_font))).convert("RGB")
        except ValueError:
            bare = None
        try:
            ours = Resvg().rasterize(svg, size=max(bare.size) if bare else 200)
        except DrawingError:
            same += bare is None
            continue
        alike = bool(bare) and are_alike(ours, bare)
        same += alike
        silent += not alike and not ours.info.get("warnings")
    show(f"{same} of {len(lines)} match bare resvg; {silent} of the others have no warning")
    assert same >= 0.97 * len(lines) and not silent
