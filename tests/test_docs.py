"""Run every Python example in the README and on the site, and compare what it prints."""

import re
import runpy
from pathlib import Path

import pytest
from helpers import SVG
from servers import KEY

ROOT = Path(__file__).parent.parent
PAGES = {
    path.name: blocks
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (blocks := re.findall(r"(?ms)^```python\n(.*?)^```", path.read_text(encoding="utf-8")))
}


CHART = '{"data": {"name": "load"}, "mark": "line", "encoding": {"x": {"field": "hour"}, "y": {"field": "requests"}}}'
# A phrase of a request, and the scripted replies before and after the model has a picture.
SCRIPT = {
    "Would a picture help": ("yes", "yes"),
    "fits this schema": (SVG, '{"count": 2}'),
    "spike": (f"```vega-lite\n{CHART}\n```", "Answer: 1400"),
    "serial": ("Close-up of attachment:0: 0.88, 0.9, 0.96, 0.98", "Answer: 4471-B"),
    "cycle": ("", "Answer: yes"),
    "tangent": (SVG, "Which point is nearest?"),
    "menu": (SVG, "Answer: a restaurant"),
    "": (SVG, "Answer: 2"),
}


def hosted_model(text, images):
    phrase = next(phrase for phrase in SCRIPT if phrase.lower() in text.lower())
    return SCRIPT[phrase][len(images) > (phrase == "serial")]


@pytest.mark.parametrize("page", PAGES)
def test_examples(page, server, models, sdxl, tmp_path, monkeypatch):
    server.answer = hosted_model
    for service in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{service}_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv(f"{service}_API_KEY", KEY)
    folders = {
        "my-sdxl-folder": sdxl,
        "my-language-model": models / "llama",
        "my-vision-model": models / "vit",
    }
    for name, folder in folders.items():
        (tmp_path / name).symlink_to(folder)
    monkeypatch.chdir(tmp_path)
    Path("lease.pdf").write_bytes(runpy.run_path(str(ROOT / "scripts" / "demo_pdf.py"))["lease"]())
    printed = []
    names = {"print": lambda *values: printed.append(" ".join(map(str, values)))}
    for block in PAGES[page]:
        printed.clear()
        server.tool_calls = [("draw", {"source": "digraph { a -> b -> a }", "language": "dot"})]
        exec(compile(block, page, "exec"), names)
        assert printed == re.findall(r"(?m)^# (?:scripted )?> (.*)", block) != []
