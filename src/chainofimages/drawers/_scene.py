"""The paper's common-sense method: paint the scene that the question describes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chainofimages import Canvas, Scene
from chainofimages._core import scope
from chainofimages._core.text import sentences_in

_QUESTION_STARTS = re.compile(
    r"[,;:] (?=(?:what|where|who|why|how|which|is|are|does|do|can)\b)", re.IGNORECASE
)
# "Name the place" is an order, and "Name tags hang from the ceiling" is not.
_ORDER = re.compile(
    r"(?:please,? )?(?:answer|choose|pick|select|describe|explain|give|name|identify|guess|reply"
    r"|respond|say|state|tell|end)"
    r"(?:\W*$| (?:the|an?|what|which|where|why|how|whether|if|it|this|me|us|your|one|in|with"
    r"|from|only|just|yes|briefly|concisely)\b)"
    r"|please\b|(?:what|which|where|why) (?:is|are|does|do)\b[^,]*$",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"(?i)(?:^|(?<=[\s.]))(?:(?P<scene>(?:image |scene )?description|scene|context|caption|setting)"
    r"|question|q|options?|choices?|answer|task) ?:"
)
_CHOICES = re.compile(r"^[ \t]*+(?:\(?[A-Za-z\d][).]|-) .*", re.MULTILINE)


@dataclass(frozen=True)
class SceneDrawer:
    def draw(self, canvas: Canvas, /) -> Iterator[Scene]:
        described = description_in(canvas.restated) or _earlier_description(canvas)
        yield Scene(described or canvas.restated.strip())


def _earlier_description(canvas: Canvas) -> str:
    """For a question such as "Where is this?", which is about what was said before."""
    painted = [step.scene for step in canvas.steps if step.scene]
    if painted:
        return painted[-1]
    told = (description_in(turn.text) for turn in canvas.history if turn.role == "user")
    return " ".join(filter(None, told))


def description_in(text: str) -> str:
    """What `text` describes, without what is asked about it."""
    before, mark, after = _without_labels(text.replace("**", "")).rpartition("?")
    sentences = sentences_in(before + mark + (_CHOICES.sub("", after) if mark else after))
    described: list[str] = []
    for sentence in scope.checked(sentences):
        if sentence.endswith("?"):  # Its start may still describe: "A cat flies, where is it?"
            described += _QUESTION_STARTS.split(sentence, maxsplit=1)[:-1]
        elif not _ORDER.match(sentence):
            described.append(sentence)
    return " ".join(filter(None, described))


def _without_labels(text: str) -> str:
    """Of a form such as "Description: ... Question: ...", only what describes."""
    first, *rest = _LABEL.split(text)
    sections = list(zip(rest[::2], rest[1::2], strict=True))
    described = [first, *(section for is_scene, section in sections if is_scene)]
    if any(map(str.strip, described)):
        return "\n".join(described)
    return sections[0][1] if sections else text  # The question itself must hold the scene.
