"""Build the benchmarks' folder DATA from clones of the public sets whose layout they do not read.

python scripts/build_data.py DATA --sroie ICDAR-2019-SROIE --resvg resvg-test-suite
"""

import argparse
import json
import re
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

# SROIE numbers its receipts. Settings are chosen on the first of these, and figures come from the second.
RECEIPTS = {"train": range(3, 600, 6), "test": range(6, 600, 12)}
LONGEST_SIDE = 3508  # pixels: A4 at 300 dots an inch
QUESTIONS = {
    "total": "What is the total amount? Answer briefly.",
    "date": "What is the date? Answer briefly, as printed.",
}
NEEDS_ANOTHER_FILE = re.compile(r"""href=["'](?!#|data:)|@import""")


def write_rows(path: Path, rows: Iterable[dict[str, str]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")


def build_receipts(clone: Path, folder: Path, numbers: range) -> None:
    (folder / "images").mkdir(parents=True, exist_ok=True)
    rows = []
    for name in (f"{number:03}" for number in numbers):
        scan = Image.open(clone / "data" / "img" / f"{name}.jpg").convert("L")
        scan.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        scan.save(folder / "images" / f"{name}.jpg", quality=90)
        labels = json.loads((clone / "data" / "key" / f"{name}.json").read_bytes())
        for field, question in QUESTIONS.items():
            if labels.get(field):
                row = {"id": f"{name}-{field}", "question": question, "answer": labels[field]}
                row |= {"image": f"images/{name}.jpg", "group": field, "shop": labels["company"]}
                rows.append(row)
    write_rows(folder / "questions.jsonl", rows)


def build_drawings(clone: Path, folder: Path) -> None:
    rows = []
    for path in sorted((clone / "tests").rglob("*.svg")):
        svg = path.read_text("utf-8", errors="replace")
        if not NEEDS_ANOTHER_FILE.search(svg):
            name = path.relative_to(clone / "tests").with_suffix("").as_posix()
            rows.append({"id": name, "svg": svg})
    if not rows:
        raise SystemExit(f"{clone} has no SVG files under tests/.")
    write_rows(folder / "drawings.jsonl", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder to write into")
    parser.add_argument("--sroie", type=Path, help="a clone of zzzDavid/ICDAR-2019-SROIE")
    parser.add_argument("--resvg", type=Path, help="a clone of linebender/resvg-test-suite")
    options = parser.parse_args()
    if not (options.sroie or options.resvg):
        parser.error("give --sroie or --resvg")
    if options.sroie:
        for split, numbers in RECEIPTS.items():
            build_receipts(options.sroie, options.data / "receipts" / split, numbers)
    if options.resvg:
        build_drawings(options.resvg, options.data / "svg_suite")
