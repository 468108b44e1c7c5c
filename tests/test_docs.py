"""Run every Python example in the README and on the site, and compare what it prints."""

import re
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


def hosted_model(text, images):
    if "Would a picture help" in text:
        return "yes"
    return ("Answer: a restaurant" if "menu" in text else "Answer: 2") if images else SVG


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
    printed = []
    names = {"print": lambda *values: printed.append(" ".join(map(str, values)))}
    for block in PAGES[page]:
        printed.clear()
        exec(compile(block, page, "exec"), names)
        assert printed == re.findall(r"(?m)^# > (.*)", block) != []
