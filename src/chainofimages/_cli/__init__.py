"""The `chainofimages` command: a thin shell over the library."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from chainofimages import ChainOfImagesError
from chainofimages._cli import ask, evaluate, mcp, serve, train
from chainofimages._core.text import one_line


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="chainofimages", description="Let a model think with pictures.", allow_abbrev=False
    )
    top.add_argument("--version", action="version", version=version("chainofimages"))
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    modules = {"ask": ask, "serve": serve, "train": train, "eval": evaluate, "mcp": mcp}
    for name, command in modules.items():
        sub = commands.add_parser(
            name, help=command.__doc__, description=command.__doc__, allow_abbrev=False
        )
        command.configure(sub)
        sub.set_defaults(run=command.run)
    return top


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):  # A Windows console's code page lacks most letters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    options = parser().parse_args(arguments)
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        options.run(options)
    except (ChainOfImagesError, OSError, ValueError) as error:
        print(f"chainofimages: {one_line(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("chainofimages: interrupted", file=sys.stderr)
        return 130
    return 0
