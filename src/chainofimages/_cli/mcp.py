"""Serve the sketchpad to an MCP client, over standard input and output."""

import argparse
import asyncio
from contextlib import suppress
from typing import Any

from chainofimages._cli.system import configure_pictures, pictures
from chainofimages._runtime.extras import MissingExtraError
from chainofimages.languages import BY_NAME


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="*", metavar="FOLDER", help="where images, PDFs and tables may be opened"
    )
    configure_pictures(parser)


def run(options: argparse.Namespace) -> None:
    from chainofimages.integrations import mcp

    installed = []
    for language in BY_NAME.values():
        with suppress(MissingExtraError):
            installed.append(language())
    asyncio.run(_over_stdio(mcp.server(options.folders, languages=installed, **pictures(options))))


async def _over_stdio(server: Any) -> None:
    from mcp.server.stdio import stdio_server

    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())
