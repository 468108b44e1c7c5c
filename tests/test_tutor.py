"""The tutor example in Chromium, in front of a scripted server."""

import runpy
from pathlib import Path
from types import SimpleNamespace

from helpers import SVG
from servers import KEY, serving

from chainofimages.vlms import OpenAIChat

APP = Path(__file__).parents[1] / "examples" / "tutor" / "app.py"
MARKUP = "<img src=x onerror=alert(1)>"


def test_the_page_streams_words_and_pictures_and_keeps_them_text(server, browse):
    replies = iter([f"Look here. {SVG}", f"Count them. {MARKUP}", "Yes, as I drew."])
    server.answer = lambda text, images: next(replies)
    app = runpy.run_path(str(APP))["create_app"](
        OpenAIChat("m", base_url=f"{server.url}/v1", api_key=KEY)
    )
    with serving(app) as address:
        page = browse(SimpleNamespace(as_uri=lambda: address))
        for question, end in (("How many dots?", "alert(1)>"), ("One?", "as I drew.")):
            page.fill("input", question)
            page.click("button")
            page.get_by_text(end).wait_for()
        first = page.locator(".tutor").first
        assert first.inner_text().split() == f"Look here. Count them. {MARKUP}".split()
        assert (
            first.locator("img").evaluate("image => image.naturalWidth") == 448
            and "dialog" not in page.seen
        )
    assert "How many dots?" in str(server.requests[-1].body)
