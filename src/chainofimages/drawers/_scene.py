"""The paper's common-sense method: paint the scene that the question describes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chainofimages._types import Canvas, Scene

# Sentences, with quoted speech kept whole: a question that someone in the scene asks belongs to it.
_SENTENCE = re.compile(r"""(?:"[^"\n]*+"|“[^“”\n]*+”|[.!?](?!\s|$)|[^.!?\n])++[.!?]?""")
_ABOUT = re.compile(
    r"(?:answer|choose|describe|explain|give|name|options?|choices?|question|reply|respond|say"
    r"|tell me|end with|please)\b|\(?[A-Za-z][).] ",
    re.IGNORECASE,
)


def scene_of(question: str) -> str:
    """The description in `question`, without what is asked about it."""
    sentences = [sentence.strip() for sentence in _SENTENCE.findall(question)]
    asked = next((i for i, sentence in enumerate(sentences) if sentence.endswith("?")), None)
    scene = [
        sentence
        for index, sentence in enumerate(sentences)
        if not sentence.endswith("?")
        and not (asked is not None and index > asked and _ABOUT.match(sentence))
        and not (asked is None and index == len(sentences) - 1 and _ABOUT.match(sentence))
    ]
    return " ".join(filter(None, scene)) or question.strip()


@dataclass(frozen=True)
class SceneDrawer:
    def draw(self, canvas: Canvas, /) -> Iterator[Scene]:
        yield Scene(scene_of(canvas.question))
