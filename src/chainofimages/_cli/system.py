"""The flags that describe a `ChainOfImages`, shared by `ask`, `serve` and `eval`."""

import argparse
import json
from functools import partial
from typing import Any

from chainofimages import VLM, ChainOfImages, Imaginer, SymbolicDrawer, languages
from chainofimages._engine.bundled import DRAWERS, checkpoints
from chainofimages._runtime import user_files
from chainofimages.drawers import DataDrawer, LLMDrawer, PromptedDrawer, SearchDrawer
from chainofimages.rasterizers import BY_NAME, Resvg


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the system").add_argument
    add_json = partial(add, metavar="JSON", type=_object, default={})
    add(
        "--system",
        metavar="MODULE:NAME",
        help="a ChainOfImages of your own, in place of the other flags",
    )
    add("--model", help=f"{', '.join([*DRAWERS, *checkpoints()])}, or a checkpoint")
    add("--vlm", metavar="KIND:MODEL", help="answers; KIND is openai, anthropic or transformers")
    add("--base-url", metavar="URL", help="the server of each openai or anthropic model named")
    add_json("--vlm-options", help="arguments for the --vlm's class")
    add("--drawer-vlm", metavar="KIND:MODEL", help="draws, for --vlm to read")
    add(
        "--drawer-llm", metavar="KIND:MODEL", help="a text-only model that draws, for --vlm to read"
    )
    add("--drawer-llm-url", metavar="URL", help="its server (default: --base-url)")
    add_json("--drawer-llm-options", help="arguments for its class, and for LLMDrawer")
    add("--gate", action="store_true", help="first ask whether a picture would help")
    add("--imaginer", metavar="KIND[:MODEL]", help="paints the scene; KIND is sdxl or openai")
    add_json("--imaginer-options", help="arguments for its class")
    add(
        "--language",
        action="append",
        default=[],
        choices=languages.BY_NAME,
        metavar="NAME",
        help=f"teach --vlm to draw in one of {', '.join(languages.BY_NAME)}; may be repeated",
    )
    add("--draw-data", action="store_true", help="draw the question's data, for --vlm to read")
    add("--search", action="store_true", help="show --vlm the pages that best fit the question")
    add(
        "--pages",
        type=int,
        default=SearchDrawer.pages,
        metavar="N",
        help="with --search: the most pages to show (default: %(default)s)",
    )
    add(
        "--drop-text",
        action="store_true",
        help="with --draw-data or --search: send only the pictures",
    )
    add("--instructions", metavar="TEXT", help="a system prompt for every call")
    add("--max-tokens", type=int, metavar="N", help="the budget of one question")
    configure_pictures(parser)
    add("--cache", metavar="FOLDER", help="keep and replay the VLMs' and the imaginer's results")


def configure_pictures(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the pictures").add_argument
    add("--rasterizer", choices=BY_NAME, help="default: resvg, or a checkpoint's own")
    add("--size", type=int, help="the longer side of each drawing, in pixels")
    add("--font", metavar="FILE", action="append", default=[], help="a font of yours, for resvg")


def pictures(options: argparse.Namespace) -> dict[str, Any]:
    if options.font and options.rasterizer == "cairo":
        raise ValueError("--font is for resvg.")
    chosen: dict[str, Any] = {} if options.size is None else {"size": options.size}
    if options.font:
        chosen["rasterizer"] = Resvg(fonts=options.font)
    elif options.rasterizer:
        chosen["rasterizer"] = BY_NAME[options.rasterizer]()
    return chosen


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
    return _chat_model(
        spec, options.base_url, options.vlm_options if spec == options.vlm else {}, options.cache
    )


def _chat_model(
    spec: str, base_url: str | None, settings: dict[str, Any], cache: str | None
) -> VLM:
    # Imported here, since httpx would be a tenth of a bundled model's cold start.
    from chainofimages.vlms import AnthropicChat, CachedVLM, OpenAIChat, TransformersChat

    kinds = {"openai": OpenAIChat, "anthropic": AnthropicChat, "transformers": TransformersChat}
    vlm: VLM = _backend(kinds, spec, base_url, settings, named=True)
    return CachedVLM(vlm, cache) if cache else vlm


def _llm_drawer(options: argparse.Namespace) -> LLMDrawer:
    settings = dict(options.drawer_llm_options)
    own = {
        name: settings.pop(name)
        for name in ("prompt", "instructions", "max_redraws")
        if name in settings
    }
    url = options.drawer_llm_url or options.base_url
    return LLMDrawer(_chat_model(options.drawer_llm, url, settings, options.cache), **own)


def _imaginer(options: argparse.Namespace) -> Imaginer:
    from chainofimages.imaginers import SDXL, CachedImaginer, OpenAIImages

    kinds = {"sdxl": SDXL, "openai": OpenAIImages}
    imaginer: Imaginer = _backend(
        kinds, options.imaginer, options.base_url, options.imaginer_options, named=False
    )
    return CachedImaginer(imaginer, options.cache) if options.cache else imaginer


def names_a_drawer(options: argparse.Namespace) -> bool:
    return any(_drawer_flags(options).values()) or bool(options.imaginer or options.system)


def _drawer_flags(options: argparse.Namespace) -> dict[str, Any]:
    """Each entry is one way to choose the drawer."""
    return {
        "--model": options.model,
        "--drawer-llm": options.drawer_llm,
        "--draw-data or --search": options.draw_data or options.search or options.drop_text,
        "a VLM with --drawer-vlm, --gate or --language": options.drawer_vlm
        or options.gate
        or options.language,
    }


def build(
    options: argparse.Namespace,
    exact_drawer: SymbolicDrawer | None = None,
    default: str | None = "geometry",
) -> ChainOfImages:
    if options.system:
        return _own_system(options)
    flags = _drawer_flags(options) | {"--exact-drawer": exact_drawer}
    if sum(map(bool, flags.values())) > 1:
        raise ValueError(f"Choose one drawer: {'; '.join(flag for flag in flags if flags[flag])}.")
    if (options.language or options.gate) and not (options.vlm or options.drawer_vlm):
        raise ValueError(f"{'--gate' if options.gate else '--language'} needs --vlm.")
    parts: dict[str, Any] = pictures(options) | {
        "instructions": options.instructions,
        "max_tokens": options.max_tokens,
        "languages": [languages.BY_NAME[name]() for name in dict.fromkeys(options.language)],
        "imaginer": _imaginer(options) if options.imaginer else None,
        "vlm": make_vlm(options, options.vlm) if options.vlm else None,
    }
    if options.gate and not options.drawer_vlm:
        return ChainOfImages(drawer=PromptedDrawer(parts.pop("vlm"), gate=True), **parts)
    drawer = exact_drawer or _drawer(options)
    if options.model or not (drawer or options.vlm or options.imaginer):
        if not (name := options.model or default):
            raise ValueError("Name the system, with --vlm, --model or --system.")
        return ChainOfImages.from_pretrained(name, **parts)
    return ChainOfImages(drawer=drawer, **parts)


def _drawer(options: argparse.Namespace) -> SymbolicDrawer | list[SymbolicDrawer] | None:
    if options.drawer_vlm:
        return PromptedDrawer(make_vlm(options, options.drawer_vlm), gate=options.gate)
    if options.drawer_llm:
        return _llm_drawer(options)
    data = DataDrawer(keep_text=not options.drop_text)
    search = SearchDrawer(keep_text=not options.drop_text, pages=options.pages)
    if options.search:
        return [data, search] if options.draw_data else search
    return data if options.draw_data or options.drop_text else None


def _own_system(options: argparse.Namespace) -> ChainOfImages:
    configure(flags := argparse.ArgumentParser())
    for name, unset in vars(flags.parse_args(["--system", options.system])).items():
        is_for_the_judge = name == "base_url" and getattr(options, "judge", None)
        if getattr(options, name) != unset and not is_for_the_judge:
            raise ValueError(
                f"--system is the whole system, so it takes no --{name.replace('_', '-')}."
            )
    found = user_files.resolve(options.system)
    if not isinstance(found, ChainOfImages):
        raise ValueError(f"{options.system} is a {type(found).__name__}, not a ChainOfImages.")
    return found
