"""HTML pages. Templates escape everything, and pages forbid scripts and requests besides."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from chainofimages._core.images import to_data_url


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("chainofimages._core"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_url"] = to_data_url
    return environment


def render(template: str, **values: Any) -> str:
    page = _templates().get_template(template).render(**values)
    return page.encode(errors="replace").decode()  # models can emit half of a surrogate pair
