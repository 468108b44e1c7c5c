"""Have the imaginer paint a scene. Only a drawer asks for one, so it has no tool and no syntax."""

from dataclasses import dataclass

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._core.values import Request, Step
from chainofimages._engine.canvas import Canvas
from chainofimages._engine.operation import Operation
from chainofimages._engine.renderer import Renderer, take_warnings
from chainofimages._runtime import backends


@dataclass(frozen=True)
class Scene(Request):
    """A drawer's request that the imaginer paint `prompt`."""

    prompt: str


class Paint(Operation[Scene]):
    requests = (Scene,)
    backend = "imaginer"
    keeps_words = False

    def make(self, request: Scene, canvas: Canvas, renderer: Renderer) -> Step:
        if renderer.imaginer is None:
            raise ChainOfImagesError("A Scene was asked for, but no imaginer was given.")
        with backends.blaming("imaginer"):
            painted, usage = backends.imagine(renderer.imaginer, request.prompt)
        image = renderer.admitted(painted)
        warnings = tuple(take_warnings(image))
        return Step(
            text="",
            svg=None,
            image=image,
            warnings=warnings,
            caption="the scene",
            scene=request.prompt,
            usage=usage,
        )

    def text_of(self, request: Scene) -> str:
        return request.prompt
