"""Serve a system as a model behind OpenAI's protocol."""

import argparse
import logging
import os
from dataclasses import replace

from chainofimages._cli import system
from chainofimages._runtime.extras import needs

KEY_VARIABLE = "CHAINOFIMAGES_API_KEY"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help=f"any but loopback needs {KEY_VARIABLE}")
    add("--port", type=int, default=8000, help="default: %(default)s")
    system.configure(parser)


def run(options: argparse.Namespace) -> None:
    with needs("server"):
        import uvicorn

        from chainofimages.integrations.server._app import LOOPBACK, create_app
    key = os.environ.get(KEY_VARIABLE, "").strip() or None
    if options.host not in LOOPBACK and key is None:
        raise ValueError(
            f"Other machines could reach {options.host}. Set {KEY_VARIABLE} to the key that "
            "clients must send."
        )
    served = system.build(options, default=None)
    if not (options.system or options.model):
        served = replace(served, chat=True)
    logging.basicConfig(format="%(levelname)s: %(message)s")
    uvicorn.run(create_app(served, api_key=key), host=options.host, port=options.port)
