"""The flags that describe a `ChainOfImages`, shared by `ask` and `eval`."""

import argparse
import json
from typing import Any

from chainofimages import VLM, ChainOfImages, Imaginer, SymbolicDrawer
from chainofimages._tasks import DRAWERS, checkpoints
from chainofimages.drawers import PromptedDrawer
from chainofimages.imaginers import SDXL, CachedImaginer, OpenAIImages
from chainofimages.rasterizers import CairoSVG, Resvg
from chainofimages.vlms import AnthropicChat, CachedVLM, OpenAIChat, TransformersChat

_VLMS: dict[str, Any] = {
    "openai": OpenAIChat,
    "anthropic": AnthropicChat,
    "transformers": TransformersChat,
}
_IMAGINERS: dict[str, Any] = {"sdxl": SDXL, "openai": OpenAIImages}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the system").add_argument
    add("--model", help=f"{', '.join([*DRAWERS, *checkpoints()])}, or a checkpoint")
    add("--vlm", metavar="KIND:MODEL", help="answers; KIND is openai, anthropic or transformers")
    add("--base-url", metavar="URL", help="the server of each openai or anthropic model named")
    add(
        "--vlm-options",
        metavar="JSON",
        type=_object,
        default={},
        help="arguments for the --vlm's class",
    )
    add("--drawer-vlm", metavar="KIND:MODEL", help="draws, for --vlm to read")
    add("--gate", action="store_true", help="first ask whether a picture would help")
    add("--imaginer", metavar="KIND[:MODEL]", help="paints the scene; KIND is sdxl or openai")
    add(
        "--imaginer-options",
        metavar="JSON",
        type=_object,
        default={},
        help="arguments for its class",
    )
    add("--rasterizer", choices=["resvg", "cairo"], default="resvg", help="default: resvg")
    add("--size", type=int, help="the longer side of each drawing, in pixels")
    add("--cache", metavar="FOLDER", help="keep and replay the VLMs' and the imaginer's results")


def _object(text: str) -> dict[str, Any]:
    try:
        return dict(**json.loads(text))
    except (ValueError, TypeError):
        raise argparse.ArgumentTypeError(
            'expected a JSON object, as in {"max_images": 1}'
        ) from None


def _backend(
    kinds: dict[str, Any], spec: str, base_url: str | None, settings: dict[str, Any]
) -> Any:
    kind, _, model = spec.partition(":")
    if kind not in kinds or (kinds is _VLMS and not model):
        raise ValueError(f"Name {spec!r} as KIND:MODEL, where KIND is one of {', '.join(kinds)}.")
    hosted = {"base_url": base_url} if kind in ("openai", "anthropic") else {}
    try:
        return kinds[kind](*filter(None, [model]), **hosted | settings)
    except TypeError as error:
        raise ValueError(f"The options do not suit {spec}: {error}") from error


def make_vlm(options: argparse.Namespace, spec: str) -> VLM:
    vlm: VLM = _backend(
        _VLMS, spec, options.base_url, options.vlm_options if spec == options.vlm else {}
    )
    return CachedVLM(vlm, options.cache) if options.cache else vlm


def _imaginer(options: argparse.Namespace) -> Imaginer:
    imaginer: Imaginer = _backend(
        _IMAGINERS, options.imaginer, options.base_url, options.imaginer_options
    )
    return CachedImaginer(imaginer, options.cache) if options.cache else imaginer


def build(
    options: argparse.Namespace,
    drawer: SymbolicDrawer | None = None,
    default: str | None = "geometry",
) -> ChainOfImages:
    if sum(map(bool, (options.model, options.drawer_vlm or options.gate, drawer))) > 1:
        raise ValueError("Choose one drawer: --model, --exact-drawer, or --drawer-vlm and --gate.")
    parts: dict[str, Any] = {"rasterizer": CairoSVG() if options.rasterizer == "cairo" else Resvg()}
    if options.size is not None:
        parts["size"] = options.size
    if options.imaginer:
        parts["imaginer"] = _imaginer(options)
    if options.vlm:
        parts["vlm"] = make_vlm(options, options.vlm)
    if options.drawer_vlm:
        drawer = PromptedDrawer(make_vlm(options, options.drawer_vlm), gate=options.gate)
    elif options.gate:
        if not options.vlm:
            raise ValueError("--gate needs --vlm.")
        drawer = PromptedDrawer(parts.pop("vlm"), gate=True)
    if options.model or not (drawer or options.vlm or options.imaginer):
        if not (name := options.model or default):
            raise ValueError("Name the system to evaluate, with --vlm or --model.")
        return ChainOfImages.from_pretrained(name, **parts)
    return ChainOfImages(drawer=drawer, **parts)
