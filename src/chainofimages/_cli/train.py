"""Tune a VLM or train SyMLLM from a recipe, or train one of the bundled readers."""

import argparse
import tomllib
from pathlib import Path
from typing import Any

from chainofimages import symllm
from chainofimages._engine.bundled import READER_TRAINERS, recipes

RECIPES = recipes()


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", help=f"a TOML file, or one of {', '.join([*RECIPES, *READER_TRAINERS])}")
    add("--out", type=Path, help="the checkpoint's folder, or a reader's weights file")
    add("--data", type=Path, help="the examples: JSON Lines, PGN, or the chess reader's folder")
    add("--set", metavar="KEY=VALUE", action="append", default=[], help="replace a recipe's key")
    add("--no-images", action="store_true", help="train the paper's text baseline")
    add("--minutes", type=float, help="how long to train a reader (default: 5)")
    add("--start", type=Path, metavar="FILE", help="a reader's weights to go on from")
    add("--show", action="store_true", help="print a bundled recipe, to copy and edit")


def run(options: argparse.Namespace) -> None:
    if options.show:
        _show(options)
        return
    if options.out is None:
        raise ValueError("--out is required.")
    if options.recipe in READER_TRAINERS:
        _train_reader(options)
    else:
        if options.minutes is not None or options.start:
            raise ValueError("--minutes and --start are for readers; a recipe has its own keys.")
        overrides = dict(map(_setting, options.set))
        overrides |= {"data": options.data} if options.data else {}
        overrides |= {"images": False} if options.no_images else {}
        symllm.train(options.recipe, options.out, **overrides)
    print(f"Wrote {options.out}")


def _show(options: argparse.Namespace) -> None:
    if options.recipe not in RECIPES:
        raise ValueError(
            f"--show prints a bundled recipe, and {options.recipe} is none. "
            f"They are {', '.join(RECIPES)}."
        )
    if options.set or options.data or options.no_images:
        raise ValueError("--show prints the recipe as it is. Make your changes in the copy.")
    print(RECIPES[options.recipe].read_text(encoding="utf-8"), end="")


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--set takes KEY=VALUE, not {text!r}.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value


def _train_reader(options: argparse.Namespace) -> None:
    minutes = 5 if options.minutes is None else options.minutes
    if options.set or options.no_images or minutes <= 0:
        raise ValueError("A reader takes --minutes above 0, and neither --set nor --no-images.")
    READER_TRAINERS[options.recipe].load()(options.out, minutes, options.data, options.start)
