import os
import shutil

import pytest
from hypothesis import settings
from servers import Server

from chainofimages.rasterizers import CairoSVG, Resvg

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the tests that import it by themselves
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=150, database=None
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_real_keys(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "AZURE_OPENAI_", "GEMINI_")):
            monkeypatch.delenv(name)


@pytest.fixture(params=[Resvg, CairoSVG])
def rasterizer(request):
    return request.param()


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A folder of tiny models with random weights and real architectures."""
    import tiny  # It imports torch.

    folder = tmp_path_factory.mktemp("models")
    tiny.build(folder)
    return folder


@pytest.fixture(scope="session")
def sdxl(tmp_path_factory):
    import tiny

    folder = tmp_path_factory.mktemp("sdxl")
    tiny.sdxl().save_pretrained(folder)
    return folder


@pytest.fixture
def browse():
    """Open a file in headless Chromium. The page records every request and dialog in `seen`."""
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None and not os.environ.get("CI"):
        pytest.skip("install Chromium, or set CHROMIUM, to test the pages")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)

        def open_page(file, width=1100):
            page = browser.new_page(viewport={"width": width, "height": 800})
            page.seen = []
            page.on("request", lambda request: page.seen.append(request.url.split(":")[0]))
            page.on("dialog", lambda dialog: (page.seen.append("dialog"), dialog.dismiss()))
            page.goto(file.as_uri())
            return page

        yield open_page
        browser.close()
