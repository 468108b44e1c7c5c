"""HTML pages. Templates escape everything, and pages forbid scripts and requests besides."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from chainofimages._core.encoding import encode
from chainofimages._core.values import CloseUp, Step

_LONGEST_SIDE = 2048


@cache
def _templates() -> Any:
    import jinja2  # A run that shows no page does not wait for it.

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("chainofimages._core"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_url"] = lambda image: encode(image, _LONGEST_SIDE, pad=False).url
    environment.filters["outlines"] = _outlines
    return environment


def _outlines(steps: Sequence[Step]) -> dict[tuple[str, int], list[tuple[int, CloseUp]]]:
    """For each attached image and each step, the numbers and regions of its close-ups."""
    found: dict[tuple[str, int], list[tuple[int, CloseUp]]] = {}
    latest = 0
    for index, step in enumerate(steps):
        if region := step.region:
            whole = ("step", latest if region.step is None else region.step)
            whole = whole if region.image is None else ("image", region.image)
            found.setdefault(whole, []).append((index + 1, region))
        elif step.svg is not None:
            latest = index
    return found


def render(template: str, **values: Any) -> str:
    page: str = _templates().get_template(template).render(**values)
    return page.encode(errors="replace").decode()  # models can emit half of a surrogate pair
