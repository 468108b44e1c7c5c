"""HTML pages. Templates escape everything, and pages forbid scripts and requests besides."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from chainofimages._core.pixels import encode
from chainofimages._core.sight import Sight
from chainofimages._core.storage.migration import drawing_of_close_up
from chainofimages._core.values import CloseUp, Step

_ON_A_PAGE = Sight(max_side=2048)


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
    environment.filters["data_url"] = lambda image: encode(_ON_A_PAGE.fit(image), pad=False).url
    environment.filters["outlines"] = _outlines
    return environment


def _outlines(steps: Sequence[Step]) -> dict[tuple[str, int], list[tuple[int, CloseUp]]]:
    """For each attached image, page and step, the numbers and regions of its close-ups."""
    found: dict[tuple[str, int], list[tuple[int, CloseUp]]] = {}
    for index, step in enumerate(steps):
        region = step.region
        if region is None:
            continue
        if step.page:
            whole = "page", index
        elif region.image is not None:
            whole = "image", region.image
        else:
            whole = "step", drawing_of_close_up(steps, index) or 0
        found.setdefault(whole, []).append((index + 1, region))
    return found


def render(template: str, **values: Any) -> str:
    page: str = _templates().get_template(template).render(**values)
    return page.encode(errors="replace").decode()  # models can emit half of a surrogate pair
