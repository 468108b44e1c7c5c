"""The paper's common-sense method: paint the scene that the question describes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chainofimages._core.values import Scene
from chainofimages._protocols import Canvas

# Sentences, with quoted speech kept whole: a question that someone in the scene asks belongs to it.
_SENTENCE = re.compile(r"""(?:"[^"\n]*+"|“[^“”\n]*+”|[.!?](?!\s|$)|[^.!?\n])++[.!?]?""")
_ASKS = r"(?:what|where|who|why|how|which|is|are|does|do|can)\b"
_ORDERS = re.compile(
    r"(?:what|which|why|answer|choose|describe|explain|give|name|options?|choices?|question|reply"
    r"|respond|say|tell me|end|please)\b",
    re.IGNORECASE,
)
_CHOICES = re.compile(r"^[ \t]*+(?:\(?[A-Za-z\d][).]|-) .*", re.MULTILINE)


def scene_of(question: str) -> str:
    """The description in `question`, without what is asked about it."""
    before, mark, after = question.replace("**", "").rpartition("?")
    sentences = _SENTENCE.findall(before + mark + (_CHOICES.sub("", after) if mark else after))
    scene: list[str] = []
    for sentence in map(str.strip, sentences):
        if sentence.endswith("?"):  # Its start may still describe: "A cat flies, where is it?"
            scene += re.split(rf"[,;:] (?={_ASKS})", sentence, maxsplit=1, flags=re.IGNORECASE)[:-1]
        elif not _ORDERS.match(sentence):
            scene.append(sentence)
    return " ".join(filter(None, scene)) or question.strip()


@dataclass(frozen=True)
class SceneDrawer:
    def draw(self, canvas: Canvas, /) -> Iterator[Scene]:
        yield Scene(scene_of(canvas.question))
