"""A model's Markdown fetches nothing, as a real renderer judges it."""

from itertools import pairwise

import pytest
from helpers import SVG
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from chainofimages import ChainOfImages
from chainofimages._core.markdown import Escaper
from chainofimages.testing import ScriptedVLM

PIECES = [
    "![a](http://x/y)", "<img src=x>", "<div", "<!--", "!", "[a]", "[a]: http://x\n", "(", ")", '"', "]", "<", "a",
    "`", "``", "```", "~~~", "\n", "\n\n", " ", "    ", "\t", "- ", "> ", "|", "|-|-|\n", "\\", "\r", "<a:",
]  # fmt: skip


def escaped(text, cuts=()):
    escaper = Escaper()
    return (
        "".join(escaper.feed(text[a:b]) for a, b in pairwise([0, *sorted(cuts), len(text)]))
        + escaper.finish()
    )


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.sets(st.integers(1, 60)))
@example("- a\n  ```\n<img src=x>\n  ```", ())
@example("a|b\n-|-\n`x|<img src=x>`", ())
def test_no_image_or_html_is_left_however_the_text_is_cut(text, cuts):
    safe = escaped(text)
    assert escaped(text, cuts) == safe
    blocks = (
        MarkdownIt("commonmark")
        .enable("table")
        .parse(f"{safe}\n\n![ours](data:image/png;base64,AA)")
    )
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    assert [
        token.type for token in tokens if token.type in ("image", "html_block", "html_inline")
    ] == ["image"]


@pytest.mark.parametrize(
    "text",
    [
        "2 < 3 and $0<x<1$!",
        "Use `<img src=x>` here.",
        "```html\n<b>![a](b)</b>\n```",
        "[a link](http://x)",
    ],
)
def test_mathematics_and_code_stay_as_they_are(text):
    assert escaped(text) == text


def test_each_picture_is_in_its_place():
    vlm = ScriptedVLM(
        f"<think>Hm.</think>First a dot.\n```svg\n{SVG}\n```\nIt must be blue.", "It is <b>red</b>."
    )
    chain = ChainOfImages(vlm=vlm, chat=True).run("?")
    markdown = chain.to_markdown(url=lambda step: f"/my pictures/{step.number}.png")
    assert (
        markdown == "First a dot.\n\n![Picture 1](/my%20pictures/1.png)\n\nIt is &lt;b>red&lt;/b>."
    )
