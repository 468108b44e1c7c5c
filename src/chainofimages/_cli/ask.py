"""Answer one question."""

import argparse
import sys

from PIL import Image

from chainofimages import Chain, ChainOfImagesError
from chainofimages._cli import system
from chainofimages._cli.output import one_line, printable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("question", nargs="?", default="-", help="read from standard input if left out")
    add("--image", metavar="FILE", action="append", default=[], help="a picture that comes with it")
    add("--html", metavar="FILE", help="write the chain as a page")
    add("--save", metavar="FILE", help="write the chain for Chain.load")
    system.configure(parser)


def run(options: argparse.Namespace) -> None:
    try:
        question = (
            sys.stdin.buffer.read().decode("utf-8-sig")
            if options.question == "-"
            else options.question
        )
    except UnicodeDecodeError:
        raise ValueError("The question on standard input is not UTF-8.") from None
    images = [Image.open(path) for path in options.image]
    try:
        chain = system.build(options).run(question, images=images)
    except ChainOfImagesError as error:
        if error.partial and error.partial.steps:
            _write(error.partial, options)
        raise
    for warning in chain.warnings:
        print(f"warning: {one_line(warning)}", file=sys.stderr)
    print("no answer" if chain.answer is None else printable(chain.answer))
    _write(chain, options)


def _write(chain: Chain, options: argparse.Namespace) -> None:
    if options.html:
        chain.to_html(options.html)
    if options.save:
        chain.save(options.save)
