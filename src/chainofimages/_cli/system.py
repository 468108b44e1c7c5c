"""The flags that describe a `ChainOfImages`, shared by `ask` and `eval`."""

import argparse
import json
from typing import Any

from chainofimages import VLM, ChainOfImages, Imaginer, SymbolicDrawer, languages
from chainofimages._tasks import DRAWERS, checkpoints
from chainofimages.drawers import DataDrawer, PromptedDrawer
from chainofimages.rasterizers import CairoSVG, Resvg

LANGUAGES: dict[str, Any] = {
    kind.name: kind for kind in map(vars(languages).get, languages.__all__) if kind
}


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
    add(
        "--language",
        action="append",
        default=[],
        choices=LANGUAGES,
        metavar="NAME",
        help=f"teach --vlm to draw in one of {', '.join(LANGUAGES)}; may be repeated",
    )
    add("--draw-data", action="store_true", help="draw the question's data, for --vlm to read")
    add("--drop-text", action="store_true", help="with --draw-data: let pictures replace the data")
    add("--instructions", metavar="TEXT", help="a system prompt for every call")
    add("--max-tokens", type=int, metavar="N", help="the budget of one question")
    configure_pictures(parser)
    add("--cache", metavar="FOLDER", help="keep and replay the VLMs' and the imaginer's results")


def configure_pictures(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the pictures").add_argument
    add("--rasterizer", choices=["resvg", "cairo"], default="resvg", help="default: resvg")
    add("--size", type=int, help="the longer side of each drawing, in pixels")
    add("--font", metavar="FILE", action="append", default=[], help="a font of yours, for resvg")


def pictures(options: argparse.Namespace) -> dict[str, Any]:
    if options.font and options.rasterizer == "cairo":
        raise ValueError("--font is for resvg.")
    rasterizer = CairoSVG() if options.rasterizer == "cairo" else Resvg(fonts=options.font)
    return {"rasterizer": rasterizer} | ({} if options.size is None else {"size": options.size})


def _object(text: str) -> dict[str, Any]:
    try:
        return dict(**json.loads(text))
    except (ValueError, TypeError):
        raise argparse.ArgumentTypeError(
            'expected a JSON object, as in {"max_images": 1}'
        ) from None


def _backend(
    kinds: dict[str, Any], spec: str, base_url: str | None, settings: dict[str, Any], *, named: bool
) -> Any:
    kind, _, model = spec.partition(":")
    if kind not in kinds or (named and not model):
        raise ValueError(f"Name {spec!r} as KIND:MODEL, where KIND is one of {', '.join(kinds)}.")
    hosted = {"base_url": base_url} if kind in ("openai", "anthropic") else {}
    try:
        return kinds[kind](*filter(None, [model]), **hosted | settings)
    except TypeError as error:
        raise ValueError(f"The options do not suit {spec}: {error}") from error


def make_vlm(options: argparse.Namespace, spec: str) -> VLM:
    # Imported here, since httpx would be a tenth of a bundled model's cold start.
    from chainofimages.vlms import AnthropicChat, CachedVLM, OpenAIChat, TransformersChat

    kinds = {"openai": OpenAIChat, "anthropic": AnthropicChat, "transformers": TransformersChat}
    settings = options.vlm_options if spec == options.vlm else {}
    vlm: VLM = _backend(kinds, spec, options.base_url, settings, named=True)
    return CachedVLM(vlm, options.cache) if options.cache else vlm


def _imaginer(options: argparse.Namespace) -> Imaginer:
    from chainofimages.imaginers import SDXL, CachedImaginer, OpenAIImages

    kinds = {"sdxl": SDXL, "openai": OpenAIImages}
    imaginer: Imaginer = _backend(
        kinds, options.imaginer, options.base_url, options.imaginer_options, named=False
    )
    return CachedImaginer(imaginer, options.cache) if options.cache else imaginer


def build(
    options: argparse.Namespace,
    drawer: SymbolicDrawer | None = None,
    default: str | None = "geometry",
) -> ChainOfImages:
    prompted, data = options.drawer_vlm or options.gate, options.draw_data or options.drop_text
    if sum(map(bool, (options.model, prompted or options.language, data, drawer))) > 1:
        raise ValueError(
            "Choose one drawer: --model, --exact-drawer, --draw-data, or a VLM with --drawer-vlm, "
            "--gate or --language."
        )
    if options.language and not (options.vlm or options.drawer_vlm):
        raise ValueError("--language needs --vlm.")
    drawer = DataDrawer(keep_text=not options.drop_text) if data else drawer
    parts = pictures(options) | {
        "instructions": options.instructions,
        "max_tokens": options.max_tokens,
    }
    parts["languages"] = [LANGUAGES[name]() for name in dict.fromkeys(options.language)]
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
